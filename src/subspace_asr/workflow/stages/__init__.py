"""The jobs of the workflow. Each is a function that reads files, calls the algorithms and writes files."""

_JOBS = {
    "data": "splice mix",
    "features": "enhance features",
    "train": "train bundle",
    "decode": "decode join",
    "outside": "recognize normalise",
    "score": "score references",
    "plot": "plot_accuracy plot_heat_maps plot_training plot_detection plot_examples classify_report",
    **{name: name for name in ("train_network", "tune", "detect", "describe", "quality", "classify", "report")},
}
MODULE_OF = {job: module for module, jobs in _JOBS.items() for job in jobs.split()}

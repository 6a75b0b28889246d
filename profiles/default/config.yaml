# Snakemake reads this for every run.
rerun-incomplete: true
scheduler: greedy  # the default one starts a solver whenever a job ends

# Whether FA II helps a GMM, a small network and Whisper, in noise and in rooms. It needs the extra `whisper`.
# See recipes/speech_commands/fa2/README.md.
name: fa2
systems: [baseline, fa2, fa2_learned, neural, neural_fa2, whisper, whisper_fa2, whisper_learned]
training: [multi]
snrs: [10, 0]
rooms: generated
sample: 20
define:
  neural: {network: {steps: 1200}}  # both get the same small budget, since the front end doubles the time of a step
  neural_fa2: {like: neural, front_end: fa2}
  whisper:
    recognizer: {function: "subspace_asr.examples.with_whisper:transcribe", batch: 16}
  whisper_fa2: {like: whisper, front_end: fa2}
  whisper_learned: {like: whisper, front_end: fa2_learned}

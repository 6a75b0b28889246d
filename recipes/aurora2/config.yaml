premixed: true
splice: false
train_on_dev: true  # the paper trains on all 8,440 utterances
default_noise: generated  # for the classifier only
shared:
  features: {c0: true}  # the paper's 42 features

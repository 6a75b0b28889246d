# The paper's recogniser: whole-word GMM-HMMs on MFCC, without enhancement.
decoder: {insertion_penalty: 60}

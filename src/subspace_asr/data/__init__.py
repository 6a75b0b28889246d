"""Corpora: utterances, the reader of DATA, Kaldi's tables and archives, validation, splits and downloads."""

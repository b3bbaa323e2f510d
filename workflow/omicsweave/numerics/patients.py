"""Which samples are of one patient, and so not independent."""

import numpy as np
import pandas as pd


def patient_codes(samples: pd.Index, patients: pd.Series | None) -> np.ndarray:
    """Number the samples' patients in order of appearance; a sample without one is its own."""
    if patients is None:
        return np.arange(len(samples))
    codes = pd.factorize(patients.reindex(samples))[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]

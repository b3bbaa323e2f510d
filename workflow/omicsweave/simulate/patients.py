"""The samples of a simulated cohort: their hidden state, clinical data and survival."""

import numpy as np
import pandas as pd
from scipy.special import expit

from omicsweave.simulate.design import Design
from omicsweave.simulate.genome import programme_names

MEDIAN_SURVIVAL_DAYS = 1100
FOLLOW_UP_DAYS = 3650


def simulate_patients(design: Design) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the sample sheet, tumours first, and each sample's activity of each programme.

    A subtype's activity is 0 or 1 and a factor's is standard normal. In normals all are 0.
    """
    rng, n = design.generator("patients"), design.n_samples
    names = programme_names(design)
    shares = np.linspace(1.25, 0.75, design.n_subtypes)
    bounds = np.cumsum(shares / shares.sum())
    subtype = rng.permutation(np.searchsorted(bounds, (np.arange(n) + 0.5) / n))
    factors = rng.standard_normal((n, design.n_factors))
    first_factor = factors[:, 0] if design.n_factors else np.zeros(n)

    age = np.clip(rng.normal(62, 11, n), 25, 90).round()
    stage = rng.choice(4, n, p=[0.25, 0.3, 0.3, 0.15])
    severity = np.linspace(-0.8, 0.8, design.n_subtypes)[subtype] * (design.n_subtypes > 1)
    log_hazard = design.signal * (severity + 0.3 * first_factor)
    log_hazard += 0.02 * (age - 62) + 0.2 * (stage - 1.5)
    death = rng.exponential(MEDIAN_SURVIVAL_DAYS / np.log(2) / np.exp(log_hazard))
    last_seen = rng.uniform(180, FOLLOW_UP_DAYS, n)
    responds = rng.random(n) < expit(design.signal * (2.5 * first_factor - 1.5 * severity))

    width = len(str(n))
    patients = [f"P{i + 1:0{width}d}" for i in range(n)]
    tumours = pd.DataFrame(
        {
            "patient": patients,
            "tissue": "tumour",
            "subtype": np.array(names)[subtype],
            "response": np.where(responds, "responder", "non_responder"),
            "age": age.astype(int),
            "sex": rng.choice(["female", "male"], n),
            "stage": np.array(["I", "II", "III", "IV"])[stage],
            "purity": (0.5 + 0.5 * rng.beta(5, 2.5, n)).round(2),
            "os_days": pd.array(np.ceil(np.minimum(death, last_seen)), dtype="Int64"),
            "os_event": pd.array((death <= last_seen).astype(int), dtype="Int64"),
        },
        index=[f"{patient}-T" for patient in patients],
    )
    donors = tumours.iloc[np.sort(rng.choice(n, min(design.n_normals, n), replace=False))]
    normals = donors[["patient", "age", "sex"]].assign(tissue="normal")
    sheet = pd.concat([tumours, normals.set_axis(donors["patient"] + "-N")]).rename_axis("sample")
    plates = rng.permutation(np.arange(len(sheet)) % design.n_batches)
    sheet["batch"] = [f"plate_{plate + 1}" for plate in plates]

    state = np.hstack([np.eye(design.n_subtypes)[subtype], factors])
    activity = pd.DataFrame(state, tumours.index, names).reindex(sheet.index, fill_value=0.0)
    return sheet, activity

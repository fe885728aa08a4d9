"""What the benchmarks of the NMF estimators share: timing, data and the peers."""

import argparse
import time
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_nmfdnn import NMFMLPRegressor

warnings.filterwarnings("ignore", category=ConvergenceWarning)


def timed(function, *args, **kwargs):
    """Return the seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def finish_imports():
    """Make everyone's lazy imports now, so that no timing includes them."""
    NMFMLPRegressor().fit(np.eye(4), np.arange(4))
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)], fused=True)


def run_parts(description, parts):
    """Run the parts of a benchmark that the command line names, or all of them."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    names = parser.parse_args().only
    finish_imports()
    for name in names:
        print(f"{name}: {parts[name].__doc__}")
        parts[name]()


def load_images(path):
    """Return X_train, y_train, X_test and y_test of an .npz file of 8-bit pixels."""
    with np.load(Path(path)) as data:
        X_train, X_test = (data[key].astype(np.float32) / 255 for key in ("X_train", "X_test"))
        return X_train, data["y_train"], X_test, data["y_test"]


def mixed_frame(n_rows, n_columns):
    """Return X and y: numbers with gaps, and in each five columns a small and a large category."""
    random, columns, y = np.random.default_rng(0), {}, 0
    for at in range(n_columns):
        if levels := {3: 8, 4: 500}.get(at % 5):
            codes = random.integers(levels, size=n_rows)
            column = pd.Categorical.from_codes(codes, [f"level {code}" for code in range(levels)])
            y = y + random.normal(size=levels)[codes]
        else:
            column = random.normal(size=n_rows)
            y = y + np.sin(column)
            column[at::37] = np.nan
        columns[f"x{at}"] = column
    return pd.DataFrame(columns), y + random.normal(size=n_rows)


def scaled_mlp(classify, **parameters):
    """Return scikit-learn's MLP behind a StandardScaler, and with a scaled target if it regresses."""
    if classify:
        return make_pipeline(StandardScaler(), MLPClassifier(**parameters))
    mlp = TransformedTargetRegressor(MLPRegressor(**parameters), transformer=StandardScaler())
    return make_pipeline(StandardScaler(), mlp)


def has_fast_bfloat16(device):
    """Tell whether a device multiplies bfloat16 natively."""
    if device != "cpu":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def train_adamw(X, y, hidden, epochs, seed, *, noise=0.0, bfloat16=False, device="cpu"):
    """Train an MLP by backpropagation: fused AdamW, one cycle to 3e-3, batch 256, label smoothing 0.1."""
    torch.manual_seed(seed)
    X, y = torch.as_tensor(X, device=device), torch.as_tensor(y, device=device)
    sizes = [X.shape[1], *hidden]
    layers = [
        part for m, n in pairwise(sizes) for part in (torch.nn.Linear(m, n), torch.nn.ReLU(inplace=True))
    ]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(sizes[-1], int(y.max()) + 1)).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=epochs * -(-len(X) // 256))
    for _ in range(epochs):
        for rows in torch.randperm(len(X), device=device).split(256):
            batch = X[rows]
            if noise:
                batch.add_(torch.randn_like(batch), alpha=noise)
            with torch.autocast(X.device.type, torch.bfloat16, enabled=bfloat16):
                loss = torch.nn.functional.cross_entropy(network(batch), y[rows], label_smoothing=0.1)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.requires_grad_(False).cpu()

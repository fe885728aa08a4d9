"""Meta-training of both kinds, from Python and from the command line."""

import numpy as np
import pytest
import torch

from sklearn_nmfdnn import WeightPredictedMLP
from sklearn_nmfdnn._cli import main
from sklearn_nmfdnn.dynamics import LogicProgram, brier_scorer, random_program
from sklearn_nmfdnn.meta import MetaModel, train_meta_model
from sklearn_nmfdnn.meta._adam import Adam
from sklearn_nmfdnn.meta._cells import lstm_step
from sklearn_nmfdnn.meta._episodes import draw_episode

PAPER = {"kind": "paper", "n_variables": 3, "delay": 2, "n_programs": 1, "n_transitions": 100}


def genes(rng):
    return random_program(24, kind="gene", random_state=rng)


def test_adam_steps_as_torchs_does():
    start = torch.linspace(-1, 2, 5)
    ours, theirs = Adam({"x": start.clone()}), start.clone().requires_grad_()
    optimiser = torch.optim.Adam([theirs], 0.1)
    for _ in range(20):
        optimiser.zero_grad()
        (ours.parameters["x"] ** 4 + theirs**4).sum().backward()
        ours.step(0.1)
        optimiser.step()
    torch.testing.assert_close(ours.parameters["x"], theirs, atol=1e-4, rtol=0)


def test_the_cell_is_torchs_lstm():
    cell, (x, h, c) = torch.nn.LSTMCell(4, 4), torch.linspace(-2, 2, 24).view(3, 2, 4)
    weight = torch.cat([cell.weight_ih, cell.weight_hh, (cell.bias_ih + cell.bias_hh)[:, None]], 1)
    enter, forget, new, leave = weight.chunk(4)
    weight = torch.cat([enter, forget, leave, 2 * new])
    ours = lstm_step({"cell.weight": weight[:, :-1], "cell.bias": weight[:, -1]}, "cell", x, h, c)
    torch.testing.assert_close(ours, cell(x, (h, c)))


def test_episodes_are_well_formed_and_varied():
    episodes = [draw_episode(np.random.default_rng(seed)) for seed in range(150)]
    for episode in episodes:
        assert (len(episode.X), len(episode.queries)) == (len(episode.y), len(episode.answers))
        assert (episode.X.shape[1], episode.y.shape[1]) == (
            episode.queries.shape[1],
            episode.answers.shape[1],
        )
        assert ((episode.answers >= 0) & (episode.answers <= 1)).all()
    for has in (lambda t: np.isnan(t.X), lambda t: t.answers % 1, lambda t: np.nan_to_num(t.X) % 1):
        assert 0 < np.mean([has(episode).any() for episode in episodes]) < 0.5


def test_training_on_own_programs_lowers_their_error():
    X = np.random.default_rng(0).integers(2, size=(300, 24))
    y = genes(np.random.default_rng(99)).step(X)
    short, longer = (
        WeightPredictedMLP(train_meta_model(programs=genes, n_steps=n), max_iter=0) for n in (1, 15)
    )
    before, after = (-brier_scorer(model.fit(X[:15], y[:15]), X[15:], y[15:]) for model in (short, longer))
    assert after < before


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("sklearn_nmfdnn.meta._loop._SAVE_EVERY", 1)
    path = tmp_path / "meta.npz"

    def interrupted(rng):
        if path.with_suffix(".npz.resume").exists():
            raise KeyboardInterrupt
        return genes(rng)

    with pytest.raises(KeyboardInterrupt):
        train_meta_model(path, programs=interrupted, n_steps=3)
    with pytest.raises(ValueError, match=r"meta.npz.resume holds .* other settings"):
        train_meta_model(path, programs=genes, n_steps=4)
    train_meta_model(path, programs=genes, n_steps=3)
    assert MetaModel.load(path) == train_meta_model(programs=genes, n_steps=3)
    assert list(tmp_path.iterdir()) == [path]


def test_the_papers_meta_model_learns_the_mlp_of_its_one_program():
    program = LogicProgram({"a": "b[-2]", "b": "!c", "c": "a | b"})
    meta_model = train_meta_model(**PAPER | {"n_transitions": 4000}, programs=[program], n_steps=80)
    X = np.random.default_rng(0).integers(2, size=(100, 6))
    model = WeightPredictedMLP(meta_model, max_iter=0).fit(X[:5], program.step(X[:5]))
    assert [part.shape for part in model.coefs_] == [(6, 3), (3, 3)]
    assert model.score(X, program.step(X)) > 0.75
    with pytest.raises(ValueError, match="needs 6 columns of X and 3 of y, but there are 3 and 3"):
        model.fit(X[:, :3], program.step(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "other"}, "not 'other'"),
        ({"n_steps": 0}, "n_steps == 0"),
        ({"programs": []}, "programs must be"),
        ({"path": "no/such/folder/meta.npz"}, "folder that exists"),
        ({"device": "abacus"}, "abacus"),
        ({**PAPER, "start": MetaModel.default()}, "start is MetaModel"),
        ({**PAPER, "programs": genes}, "has 24 variables"),
    ],
)
def test_a_bad_request_is_refused_before_training(arguments, message):
    with pytest.raises(ValueError, match=message):
        train_meta_model(**arguments)


def test_the_command_trains_on_files_shows_progress_and_overwrites_nothing(tmp_path, capsys):
    program, output = genes(np.random.default_rng(0)), tmp_path / "meta.npz"
    (tmp_path / "genes.bnet").write_text(program.to_bnet())
    command = [
        "train-meta",
        "--steps=1",
        "--start=default",
        f"-o{output}",
        f"--programs={tmp_path}/genes.bnet",
    ]
    assert main(command) == 0
    assert "1/1" in capsys.readouterr().err
    assert MetaModel.load(output) == train_meta_model(
        programs=[program], start=MetaModel.default(), n_steps=1
    )
    assert main(command) == 1
    assert "--force" in capsys.readouterr().err

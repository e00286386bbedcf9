"""Drives the Python client, and checks `apply` against the checkpoints that transformers loads from our exports."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import intraweight as iw
import nbclient
import nbformat
import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText


def refusal(kind, job):
    try:
        job()
    except kind as error:
        return str(error)
    raise AssertionError(f"No {kind.__name__} was raised.")


def load(folder, dtype="auto"):
    has_towers = hasattr(AutoConfig.from_pretrained(folder), "vision_config")
    return (AutoModelForImageTextToText if has_towers else AutoModelForCausalLM).from_pretrained(folder, dtype=dtype)


def bits(model):
    return {name: one.detach().flatten().view(torch.uint8).numpy().tobytes() for name, one in model.state_dict().items()}


def applying(out, *folders):
    """Each folder's patch and export lie in `out`, under its name."""
    for folder in map(Path, folders):
        patch, exported = Path(out, f"{folder.name}.safetensors"), Path(out, folder.name)
        model = load(folder)
        before = bits(model)
        with iw.apply(model, patch):
            assert bits(model) == bits(load(exported)) != before, folder.name
        assert bits(model) == before, folder.name

    model, patch = load(folders[0]), Path(out, f"{Path(folders[0]).name}.safetensors")
    before, first, second = bits(model), iw.apply(model, patch), iw.apply(model, patch)
    assert "later" in refusal(iw.UserError, first.undo)
    second.undo()
    first.undo()
    first.undo()
    assert bits(model) == before
    other = load(next(folder for folder in folders if folder.endswith("gpt2")))
    before = bits(other)
    assert "patch" in refusal(iw.UserError, lambda: iw.apply(other, patch)) and bits(other) == before
    published = load("HuggingFaceTB/SmolLM2-135M-Instruct")
    assert "The patch is for local@" in refusal(iw.UserError, lambda: iw.apply(published, patch))
    assert "expected a plain patch" in refusal(iw.UserError, lambda: iw.apply(model, Path(folders[0], "config.json")))


def calling(out, folder, url, token):
    with iw.start(folder, workspace=Path(out, "workspace")) as model:
        matrix = np.arange(2e6).reshape(1000, 2000).T
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            run = model.run(
                'print(load("t.txt"))\nsave("corner.npy", load("m.npy")[:2, :3])\nembed[3] = load("row.npy")\n'
                'table([["<script>", 1]])',
                inputs={"m.npy": matrix, "t.txt": "a\u2028b", "row.npy": torch.ones(model.info.hidden, requires_grad=True)},
            )
        assert printed.getvalue() == "a\u2028b\n"
        np.testing.assert_array_equal(run.arrays["corner"], matrix[:2, :3])
        assert "&lt;script&gt;" in run._repr_html_() and "<script>" not in run._repr_html_()

        # Another host has never seen this patch.
        answers = [one.generate(["a cube"], patch=run.patch, max_new_tokens=np.int64(5)) for one in (model, iw.connect(url, token))]
        assert answers[0] == answers[1]
        reference = load(folder, torch.float32)
        with iw.apply(reference, run.patch):
            read = model.run('save("l.npy", logits("a cube"))\nsave("t.npy", tokens("a cube"))', patch=run.patch).arrays
            theirs = reference(torch.tensor(read["t"]).long()[None]).logits[0, -1].detach()
            np.testing.assert_allclose(read["l"], theirs, atol=1e-3)
            exported = model.export(run.patch, Path(out, "export"))
            assert bits(load(exported.out, torch.float32)) == bits(reference)
        assert exported.out in exported.notes[0] and os.listdir(Path(out, "workspace", "exports")) == []
        assert "left alone" in refusal(iw.UserError, lambda: model.export(run.patch, exported.out))
        assert "left alone" in refusal(iw.UserError, lambda: run.patch.save(next(Path(exported.out).glob("*.safetensors"))))
        run.patch.save(Path(out, "edit.safetensors"))
        assert model.read_patch(Path(out, "edit.safetensors")).sha256 == run.patch.sha256

        assert refusal(iw.UserError, lambda: model.run("x = (")).startswith("line 1")
        assert "max_tokens" in refusal(iw.UserError, lambda: model.generate("a", max_tokens=3))
        # An interrupt stops the call, and the host goes on.
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(1)
        refusal(KeyboardInterrupt, lambda: model.run('for i in range(100000): logprob("a cube " + str(i), " is")'))
        assert model.run("").patch.changed_parameters == 0
    assert "closed" in refusal(iw.UserError, lambda: model.run(""))
    assert "admin token" in refusal(iw.HostError, lambda: iw.connect(url, "wrong"))
    assert "absent" in refusal(iw.UserError, lambda: iw.start(Path(out, "absent")))

    # A kernel that is killed takes its host with it.
    code = "import intraweight, os, sys; m = intraweight.start(sys.argv[1]); print(m._host.url, flush=True); os.kill(os.getpid(), 9)"
    orphan = subprocess.run([sys.executable, "-c", code, folder], stdout=subprocess.PIPE, text=True).stdout.strip()
    deadline = time.monotonic() + 60
    while "No answer" not in refusal(iw.HostError, lambda: iw.connect(orphan, "wrong")):
        assert time.monotonic() < deadline
        time.sleep(0.2)


def notebook(out, path):
    book = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(book, timeout=900, resources={"metadata": {"path": out}}).execute()
    nbformat.write(book, Path(out, "ran.ipynb"))


globals()[sys.argv[1]](*sys.argv[2:])

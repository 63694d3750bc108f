"""`python -m tests.benchmarks.gpu PATH`: the encoder beside sentence-transformers on one GPU, and beside the CPU."""

import itertools
import os
import random
import statistics
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path

import click
import numpy as np
import torch

from ingest.anonymizer import Anonymizer
from ingest.anonymizer.memory import Memory
from ingest.pairs import build_pairs
from ingest.readers import read_chats
from shared.chat import Chat
from workers.arrays import unit
from workers.classifier import linear_training, mi_svm_training, verdicts
from workers.classifier.linear import LinearClassifier
from workers.classifier.mi_svm import MultiInstanceSvm
from workers.encoder import CONFIG, GRAPH, MAX_TOKENS, WEIGHTS, Encoder
from workers.encoder.cpu import CpuNetwork
from workers.encoder.cuda import CudaNetwork
from workers.encoder.module import load_module
from workers.encoder.pretrained import encoder_files
from workers.ranker import Context, Wish, dual_encoder_training, turn_training
from workers.ranker.dual_encoder import RetrieveAndRank
from workers.ranker.encoder_tuning import tune
from workers.ranker.examples import agent_turns
from workers.ranker.turn_model import TurnModel

CALLS = {1: 300, 64: 60}
"""In one round, by batch size."""
ROUNDS = 5
CANDIDATES = 100
QUERIES = 1000


def anonymized(raw_chats):
    anonymizer, chats = Anonymizer(), []
    for number, raw in enumerate(raw_chats):
        messages = [masked.message for masked in anonymizer.mask(raw.messages, raw.names, Memory())]
        chats.append(Chat(str(number).encode(), messages, build_pairs(messages), raw.issue_type, raw.sub_issue_type))
    return chats


def trained(chats, encoder, method="default"):
    """The files of a classifier and of its ranker."""
    labelled = [chat for chat in chats if chat.issue_type]
    if method == "paper":
        files = mi_svm_training.train(labelled, encoder)
        return files | dual_encoder_training.train(chats, encoder, MultiInstanceSvm(files))
    files = linear_training.train(labelled, encoder)
    return files | turn_training.train(chats, encoder, LinearClassifier(files, encoder))


def served(files, encoder, method="default"):
    if method == "paper":
        return MultiInstanceSvm(files), RetrieveAndRank(files)
    return LinearClassifier(files, encoder), TurnModel(files, encoder)


def picks(classifier, ranker, chats):
    """What the models make of each moment at which an agent answered."""
    turns = [turn for turn in agent_turns(chats) if turn.place]
    named = verdicts(classifier, [turn.before for turn in turns])
    contexts = [Context(turn.before, verdict.probabilities) for turn, verdict in zip(turns, named, strict=True)]
    rng, replies = random.Random(0), sorted({turn.reply.text for turn in turns})
    others = [rng.sample(replies, min(CANDIDATES, len(replies))) for _ in turns]
    candidates = [
        [turn.reply.text, *(text for text in texts if text != turn.reply.text)][:CANDIDATES]
        for turn, texts in zip(turns, others, strict=True)
    ]
    scores = ranker.score(contexts, candidates)
    return {
        "issue type": [verdict.probabilities.index(max(verdict.probabilities)) for verdict in named],
        "first suggestion": [
            row[0].template.id if row else "" for row in ranker.suggest(contexts, [Wish(1, 0)] * len(turns))
        ],
        "best candidate": [int(row.argmax()) for row in scores],
        "real reply's rank": [int((row > row[0]).sum()) for row in scores],
    }


def timings(files, network, peers, texts, size):
    """For each contender and round, the seconds of each call from texts to a NumPy array.

    Each round has a new `Encoder`, so an empty cache. An extra first round lets the peers meet every shape.
    """
    batches = [texts[start : start + size] for start in range(0, len(texts) - size + 1, size)][: CALLS[size]]
    seconds = {name: [] for name in ("cuecard", *peers)}
    for _ in range(1 + ROUNDS):
        theirs = {name: partial(peer.encode, batch_size=size, show_progress_bar=False) for name, peer in peers.items()}
        for name, encode in {"cuecard": Encoder(files, network).encode, **theirs}.items():
            seconds[name].append([timed(encode, batch)[1] for batch in batches])
    return {name: rounds[1:] for name, rounds in seconds.items()}


def timed(work, *arguments):
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def report_speed(name, files, network, texts):
    from sentence_transformers import SentenceTransformer

    peers = {
        f"sentence-transformers, {label}": SentenceTransformer(name, device="cuda", model_kwargs={"dtype": dtype})
        for label, dtype in (("fp32", torch.float32), ("fp16", torch.float16))
    }
    for peer in peers.values():
        peer.max_seq_length = MAX_TOKENS
    for size in CALLS:
        click.echo(f"\n{f'batch {size}':30}{'median ms':>10}{'by round':>14}{'p99 ms':>9}{'texts/s':>9}{'ratio':>7}")
        seconds = timings(files, network, peers, texts, size)
        for contender, rounds in seconds.items():
            ms = 1000 * np.array(rounds)
            medians, ratio = np.median(ms, axis=1), np.median(rounds) / np.median(seconds["cuecard"])
            click.echo(
                f"{contender:30}{np.median(ms):10.2f}{f'{medians.min():.2f}-{medians.max():.2f}':>14}"
                f"{np.quantile(ms, 0.99):9.2f}{size / np.mean(rounds):9,.0f}{ratio:7.1f}"
            )


@torch.no_grad()
def unpadded(module, ids):
    """The plainest way to run the module, as a reference."""
    batches = (torch.tensor(list(same), device="cuda") for _, same in itertools.groupby(ids, key=len))
    return torch.cat([module(batch, torch.ones_like(batch)) for batch in batches]).cpu().numpy()


def report_neighbours(vectors):
    """Rank all the other messages by their likeness to each of the first ones."""
    nearest = {}
    for name, rows in vectors.items():
        likeness = rows[:QUERIES] @ rows.T
        np.fill_diagonal(likeness, -1)
        nearest[name] = np.argsort(-likeness, kind="stable")[:, :10]
    click.echo(f"\n{'nearest messages':30}{'least cosine':>14}{'same first':>12}{'same top 10':>13}")
    for one, other in (("GPU", "CPU"), ("GPU", "fp32"), ("CPU", "fp32")):
        cosine = (vectors[one] * vectors[other]).sum(axis=1).min()
        first = np.mean(nearest[one][:, 0] == nearest[other][:, 0])
        common = statistics.fmean(len({*a} & {*b}) / 10 for a, b in zip(nearest[one], nearest[other], strict=True))
        click.echo(f"{f'{one} and {other}':30}{cosine:14.4f}{first:12.1%}{common:13.1%}")


def report_answers(encoders, chats):
    """Train once on the GPU, and serve the other chats with each encoder."""
    cut = len(chats) * 4 // 5
    files = trained(chats[:cut], encoders["GPU"])
    answers = {name: picks(*served(files, encoder), chats[cut:]) for name, encoder in encoders.items()}
    click.echo(f"\n{len(answers['GPU']['issue type']):,} turns of {len(chats) - cut:,} unseen chats")
    for name in ("issue type", "first suggestion", "best candidate"):
        click.echo(f"{f'same {name}':30}{np.mean(np.equal(answers['GPU'][name], answers['CPU'][name])):8.1%}")
    for name, found in answers.items():
        ranks = np.array(found["real reply's rank"])
        click.echo(f"{f'recall@1 on the {name}':30}{np.mean(ranks == 0):8.1%}")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--encoder", "name", envvar="CUECARD_ENCODER", default="sentence-transformers/all-MiniLM-L6-v2")
def main(paths, name):
    """PATHS hold real chats with issue types, as JSON Lines."""
    if not torch.cuda.is_available():
        raise click.ClickException("it takes a GPU, and a build of torch with CUDA")
    chats = anonymized(read_chats(paths, print))
    texts = sorted({message.text for chat in chats for message in chat.messages})
    random.Random(0).shuffle(texts)
    if len(texts) < QUERIES:
        raise click.ClickException(f"it takes at least {QUERIES:,} different messages")

    files = encoder_files(name)
    network, seconds = timed(CudaNetwork, load_module(files[CONFIG], files[WEIGHTS]))
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "sentence-transformers"))
    click.echo(f"{torch.cuda.get_device_name()}, {os.cpu_count()} cores; {libraries}; {len(texts):,} messages")
    click.echo(f"warm in {seconds:.1f} s, with {torch.cuda.memory_reserved() / 2**20:.0f} MiB reserved")
    report_speed(name, files, network, texts)

    module = load_module(files[CONFIG], files[WEIGHTS]).cuda()
    encoders = {"GPU": Encoder(files, network), "CPU": Encoder(files, CpuNetwork(files[GRAPH]))}
    compared = encoders | {"fp32": Encoder(files, partial(unpadded, module))}
    report_neighbours({name: unit(encoder.encode(texts).astype(np.float32)) for name, encoder in compared.items()})
    tuned, seconds = timed(tune, chats[: len(chats) * 4 // 5], files, encoders["GPU"])
    click.echo(f"\nthe encoder is tuned in {seconds:.0f} s")
    report_answers({"GPU": Encoder(tuned), "CPU": Encoder(tuned, CpuNetwork(tuned[GRAPH]))}, chats)


if __name__ == "__main__":
    main()

"""Leaks, overmasking and speed of the anonymizer on labelled chats, beside Presidio if that is installed.

A message has `spans: [{start, end, kind}]`. With --train, each corpus is also measured by a tagger that was trained
without the training file whose name begins as its own does, and by one trained on generated text alone.
"""

import importlib.util
import os
import re
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import click

from ingest.anonymizer import Anonymizer
from ingest.anonymizer.memory import Memory
from ingest.anonymizer.tagger import Tagger
from shared.chat import Role
from shared.messages import RawMessage
from workers.tagger import corpora

PERSONAL = {"person", "email", "phone", "address", "card", "id", "secret", "postcode"}
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def cuecard(tagger=None):
    anonymizer = Anonymizer(tagger=tagger)

    def find(chats):
        return [result.spans for chat in chats for result in anonymizer.mask(chat, (), Memory())]

    return find


def presidio():
    import tldextract
    from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # Or it would fetch a list.
    engine = BatchAnalyzerEngine(AnalyzerEngine())
    return lambda chats: engine.analyze_iterator([m.text for chat in chats for m in chat], "en", batch_size=256)


def measure(title, find, chats, spell=str):
    raw = [[RawMessage(Role(m["role"]), spell(m["text"])) for m in chat["messages"]] for chat in chats]
    find([[RawMessage(Role.CUSTOMER, "Warm up the speling.")]])
    began = time.process_time()
    found = find(raw)
    seconds = time.process_time() - began
    leaks, masks = [], []
    for message, spans in zip((m for chat in chats for m in chat["messages"]), found, strict=True):
        text, labels = message["text"], message.get("spans", ())
        hidden = {place for span in spans for place in range(span.start, span.end)}
        labelled = {place for label in labels for place in range(label["start"], label["end"])}
        for label in labels:
            if label["kind"] in PERSONAL:
                leaks.append(any(text[n].isalnum() and n not in hidden for n in range(label["start"], label["end"])))
        masks += [word.start() in hidden for word in re.finditer(r"\w+", text) if word.start() not in labelled]
    print(
        f"{title:58} leaked {sum(leaks) / max(1, len(leaks)):6.1%} of {len(leaks):5}  "
        f"other words masked {sum(masks) / len(masks):5.1%}  {len(found) / seconds:8,.0f} messages a core-second",
        flush=True,
    )


def lowered(text):
    return "".join(letter.lower()[0] for letter in text)


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=FILE)
@click.option("--train", "training", multiple=True, type=FILE)
@click.option("--chats", default=1000, show_default=True, help="From the start of each file.")
def main(paths, training, chats):
    tests = {path: corpora.read(path)[:chats] for path in paths}

    def report(system, find, paths):
        for path in paths:
            measure(f"{system}, {path.name}", find, tests[path])
            if not all(m["text"] == m["text"].lower() for chat in tests[path] for m in chat["messages"]):
                measure(f"{system}, {path.name}, lower case", find, tests[path], lowered)

    report("cuecard", cuecard(), paths)
    if importlib.util.find_spec("presidio_analyzer"):
        report("Presidio", presidio(), paths)
    if training:
        from workers.tagger.__main__ import train

        for path in paths:
            others = [other for other in training if path.name.partition("-")[0] not in str(other)]
            if len(others) < len(training):
                report("left out", cuecard(Tagger(train(list(map(corpora.read, others))))), [path])
        report("generated only", cuecard(Tagger(train([]))), paths)


if __name__ == "__main__":
    main()

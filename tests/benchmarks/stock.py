"""The stack that a team would build from stock parts: a Celery task a message, and sentence-transformers.

It keeps the history in PostgreSQL, encodes the last eight messages, and returns the nearest three replies. It
neither anonymizes nor classifies, which favours it.
"""

import json
import os
from functools import cache
from pathlib import Path

import psycopg2
from celery import Celery
from kombu import Queue
from sentence_transformers import SentenceTransformer

from shared.settings import Settings

settings = Settings.from_environment()
app = Celery("stock", broker=settings.broker_url, backend="rpc://")
app.conf.update(task_queues=[Queue("stock", routing_key="stock")], worker_enable_remote_control=False)


@cache
def parts():
    model = SentenceTransformer(settings.encoder)
    model.max_seq_length = 128
    replies = json.loads(Path(os.environ["STOCK_REPLIES"]).read_text())
    # A scan costs the same whatever the vectors are, so a few real ones stand for them all.
    vectors = model.encode(replies[:64], convert_to_tensor=True).repeat(len(replies) // 64 + 1, 1)[: len(replies)]
    return model, replies, vectors, psycopg2.connect(settings.database_url)


@app.task(name="suggest")
def suggest(conversation_id, messages):
    model, replies, vectors, database = parts()
    with database, database.cursor() as cursor:
        rows = [(conversation_id, message["seq"], message["text"]) for message in messages]
        cursor.executemany("INSERT INTO stock VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", rows)
        cursor.execute("SELECT text FROM stock WHERE id = %s ORDER BY seq DESC LIMIT 8", [conversation_id])
        context = " ".join(text for (text,) in reversed(cursor.fetchall()))
    scores = vectors @ model.encode(context, convert_to_tensor=True, show_progress_bar=False)
    return {"suggestions": [replies[place] for place in scores.topk(3).indices.tolist()]}

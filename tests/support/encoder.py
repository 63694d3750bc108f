"""A tiny encoder with random weights, so that no test needs a model hub."""

import re
import string

import torch
from tokenizers import BertWordPieceTokenizer, Tokenizer
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from workers import sample_shop


def save_tiny_encoder(folder):
    words = {
        word for chat in sample_shop.chats() for m in chat.messages for word in re.findall("[a-z]+", m.text.lower())
    }
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.punctuation, *sorted(words)]
    tokenizer = BertWordPieceTokenizer({word: place for place, word in enumerate(vocabulary)})
    PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(tokenizer.to_str())).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary), hidden_size=64, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64
    )
    BertModel(config).save_pretrained(folder)

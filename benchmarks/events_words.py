"""The vocabulary of the preset events-en, with its word vectors and its odds of an event."""

import itertools
from collections import Counter

import numpy as np
import spacy
import tensorflow as tf
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

import keras_dmn
from keras_dmn.preprocessing.vectors import read_vectors
from keras_dmn.text import tokenizer

VECTORS = "en_core_web_lg"
WORDS, DIMENSIONS = 36_000, 112
# Pretrained vectors put "north" beside "south", so the commonest words also get a random part.
COMMONEST, RANDOM_DIMENSIONS = 500, 32
LONGEST_ANSWER = 16
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def folded_words(texts):
    words = tokenizer.words(tf.constant(texts))
    return [
        [w.decode() for w in row]
        for row in words.with_values(tokenizer.fold(words.values)).to_list()
    ]


def make_preprocessor(examples, noise):
    """Takes a sample of the training examples, and sentences that tell no event."""
    stories = folded_words([" ".join([*e["story"], e["question"]]) for e in examples])
    answers = folded_words([example["answer"] for example in examples])
    # The vocabulary's own answers are the words that cannot always be copied.
    untold = Counter(w for a, s in zip(answers, stories, strict=True) for w in set(a) - set(s))
    said = [",", *sorted({*untold, *NUMBERS})]
    # Names and ids that the pretrained vectors lack stay unknown, as a user's will be.
    counts = Counter(itertools.chain(*stories))
    common = [word for word, _ in counts.most_common(COMMONEST) if word.isalpha()]
    words = list(dict.fromkeys([*said, *common]))
    more_words, table, _ = read_vectors(VECTORS, words, 2 * WORDS)
    is_kept = [
        n < WORDS or (word.lower() in counts and word.islower())
        for n, word in enumerate(words + more_words)
    ]
    vocabulary = list(itertools.compress(words + more_words, is_kept))

    table = table[is_kept] / np.linalg.norm(table[is_kept], axis=1, keepdims=True).clip(1e-6)
    table = PCA(DIMENSIONS, random_state=0).fit_transform(table)
    table /= np.sqrt(table.std(0) * table.std())  # Half way to whitening.
    own = np.random.default_rng(0).normal(size=(len(table), RANDOM_DIMENSIONS))
    own[len(words) :] = 0

    events = sorted({sentence for example in examples for sentence in example["story"]})
    preprocessor = keras_dmn.Preprocessor(
        vocabulary,
        answer_words=len(said),
        max_answer_words=LONGEST_ANSWER,
        no_space_before=[","],
        splitting="prose",
        has_phrases=True,
        has_unanswerable=True,
        event_odds=event_odds(vocabulary, events, noise),
        stems=stems(vocabulary),
    )
    preprocessor.vectors = np.concatenate([table, own], 1).astype("float32")
    return preprocessor


def stems(vocabulary):
    """Returns the id of each word's dictionary form as a verb or else as a noun, by spaCy."""
    pipeline = spacy.load(VECTORS, exclude=["vectors", "parser", "ner"])
    lemmatizer = pipeline.get_pipe("lemmatizer")
    listed = lemmatizer.lookups.get_table("lemma_index")
    listed = {part: set(listed[part]) for part in ("verb", "noun")}
    ids = {word.lower(): number for number, word in enumerate(vocabulary, 1)}

    def stem(word):
        for part in listed if word.islower() else ():  # "Williams" is no form of "William".
            (token,) = spacy.tokens.Doc(pipeline.vocab, [word], pos=[part.upper()])
            lemma = lemmatizer.rule_lemmatize(token)[0]
            if lemma in listed[part] and lemma in ids and len(lemma) > 1:
                return ids[lemma]
        return ids[word.lower()]

    return list(map(stem, vocabulary))


def word_counts(vocabulary, sentences):
    """Returns a sparse matrix with a row for each sentence and a column for each word."""
    folded = tokenizer.fold(tf.constant(vocabulary)).numpy()
    numbers = {word.decode(): number for number, word in enumerate(folded)}
    rows = [[numbers[w] for w in words if w in numbers] for words in folded_words(sentences)]
    columns, starts = list(itertools.chain(*rows)), np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(rows), len(vocabulary)))


def event_odds(vocabulary, events, noise):
    labels = [1] * len(events) + [0] * len(noise)
    regression = LogisticRegression(C=0.3, fit_intercept=False, max_iter=300)
    regression.fit(word_counts(vocabulary, events + noise), labels)
    return regression.coef_[0].round(2).tolist()

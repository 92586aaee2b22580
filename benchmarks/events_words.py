"""The vocabulary of the preset events-en, with its word vectors and its odds of an event."""

import itertools
import re
from collections import Counter

import numpy as np
import spacy
import tensorflow as tf
from scipy import optimize, sparse, special
from sklearn.decomposition import PCA

import keras_dmn
from keras_dmn.preprocessing.shortlist_encoder import EVENT_PRIOR
from keras_dmn.preprocessing.vectors import read_vectors
from keras_dmn.text import tokenizer

VECTORS = "en_core_web_lg"
WORDS, DIMENSIONS = 36_000, 112
# Pretrained vectors put "north" beside "south", so the commonest words also get a random part.
COMMONEST, RANDOM_DIMENSIONS = 500, 32
LONGEST_ANSWER = 16
WEIGHT_OF_NOISE = 4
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

    events = [example["story"][n] for example in examples for n in example["supporting"]]
    preprocessor = keras_dmn.Preprocessor(
        vocabulary,
        answer_words=len(said),
        max_answer_words=LONGEST_ANSWER,
        no_space_before=[","],
        splitting="prose",
        has_phrases=True,
        has_unanswerable=True,
        event_odds=event_odds(vocabulary, events, noise),
        stems=stems(vocabulary, examples),
    )
    preprocessor.vectors = np.concatenate([table, own], 1).astype("float32")
    return preprocessor


def stems(vocabulary, examples):
    """Returns the id of each word's dictionary form as a verb or else as a noun, by spaCy."""
    pipeline = spacy.load(VECTORS, exclude=["vectors", "parser", "ner"])
    lemmatizer = pipeline.get_pipe("lemmatizer")
    listed = lemmatizer.lookups.get_table("lemma_index")
    listed = {part: set(listed[part]) for part in ("verb", "noun")}
    ids = {word.lower(): number for number, word in enumerate(vocabulary, 1)}

    typed = Counter(re.findall(r"\w+", " ".join(s for e in examples for s in e["story"])))

    def stem(word):
        # "Williams" is no form of "William", nor "Mrs" of "Mr".
        is_name = not word.islower() or typed[word.title()] > 5 * typed[word]
        for part in () if is_name else listed:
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
    """A logistic regression in which no word counts in favour, or long sentences would win."""
    counts = word_counts(vocabulary, events + noise)
    signs = np.repeat([1, -1], [len(events), len(noise)])
    weights = np.repeat([1, WEIGHT_OF_NOISE], [len(events), len(noise)])

    def cost(odds):
        margins = signs * (counts @ odds + EVENT_PRIOR)
        slope = counts.T @ (-weights * signs * special.expit(-margins))
        return weights @ np.logaddexp(0, -margins) + odds @ odds / 2, slope + odds

    start, bounds = np.zeros(len(vocabulary)), optimize.Bounds(-np.inf, 0)
    found = optimize.minimize(
        cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 150}
    )
    return found.x.round(2).tolist()

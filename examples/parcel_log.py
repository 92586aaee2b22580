"""From a pandas event log to a served model that knows new parcels and depots, and can decline."""

import sys

import numpy as np
import pandas as pd
import tensorflow as tf

import keras_dmn

DEPOTS = [
    "Cardiff",
    "Leeds",
    "Porto",
    "Lyon",
    "Milan East",
    "Oslo Central",
    "Cork Port",
    "Bern Hub",
]
NEW_DEPOTS = ["Hamburg Altona Yard", "Gdansk North Terminal", "San Luis Obispo", "Ghent Canal Port"]
WORDINGS = {
    "arrival": "{time} {parcel} arrived at {depot}.",
    "scan": "{time} {parcel} was scanned at {depot} for sorting.",
    "plan": "{time} {parcel} is due at {depot} tomorrow.",
}


def simulate_log(routes, depots, seed):
    """Returns a row for each event. Each route has a few parcels, and is read as one story."""
    rng = np.random.default_rng(seed)
    route = np.repeat(np.arange(routes), rng.integers(3, 13, routes))
    parcels = rng.integers(10_000, 100_000, (routes, 4))[route, rng.integers(4, size=len(route))]
    minutes = pd.to_timedelta(rng.integers(5, 90, len(route)).cumsum(), "min")
    events = {
        "route": route,
        "time": (pd.Timestamp(f"{2024 + seed}-01-01") + minutes).strftime("%Y-%m-%d %H:%M"),
        "parcel": [f"PKG-{number}" for number in parcels],
        "event": rng.choice(list(WORDINGS), len(route), p=[0.5, 0.3, 0.2]),
        "depot": rng.choice(depots, len(route)),
    }
    return pd.DataFrame(events)


def questions_about(log):
    """Asks where each parcel is. The answer is the depot of its last event that was not a plan."""
    sentences = log.apply(lambda row: WORDINGS[row.event].format(**row), axis=1)
    last = log[log.event != "plan"].groupby(["route", "parcel"]).depot.last().reset_index()
    stories = last.route.map(sentences.groupby(log.route).agg(" ".join))
    questions = "Where is " + last.parcel + "?"
    return pd.DataFrame({"story": stories, "question": questions, "answer": last.depot})


def main(folder="served/parcels/1", questions=5000, epochs=6):
    train = questions_about(simulate_log(questions // 2, DEPOTS, seed=0)).head(questions)
    preprocessor = keras_dmn.Preprocessor.from_data(train)
    model = keras_dmn.LinkedDMN(preprocessor, passes=2, learn_to_decline=True)
    model.fit(train, epochs=epochs, verbose=2)
    model.export(folder)

    # The SavedModel takes the same strings as TF Serving would hand it.
    served = tf.saved_model.load(folder).signatures["serving_default"]
    test = questions_about(simulate_log(questions // 25, NEW_DEPOTS, seed=1))
    found = served(story=tf.constant(test.story), question=tf.constant(test.question))
    right = np.mean(found["answer"].numpy().astype(str) == test.answer)
    strangers = "Where is PKG-" + pd.Series(range(len(test))).astype(str).str.zfill(5) + "?"
    found = served(story=tf.constant(test.story), question=tf.constant(strangers))
    declined = 1 - np.mean(found["answerable"])
    print(f"Of {len(test)} new parcels at new depots, {right:.1%} were found.")
    print(f"Of as many parcels that the log lacks, {declined:.1%} got no answer.")
    return right, declined


if __name__ == "__main__":
    main(*sys.argv[1:2])

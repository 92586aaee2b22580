from keras_dmn.data.simulator import simulate


def test_the_seed_decides_the_stories():
    assert simulate(20, seed=1) == simulate(20, seed=1) != simulate(20, seed=2)


def test_the_last_supporting_fact_names_the_answer():
    for example in simulate(500):
        assert example["story"][example["supporting"][-1]].endswith(f" {example['answer']}.")
        assert example["question"].split()[-1][:-1] in example["story"][example["supporting"][0]]

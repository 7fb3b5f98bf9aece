"""The Gymnasium environment, and the example that learns in it."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import qosdx
from examples import agent
from qosdx.gym.choices import Choice
from qosdx.rms.checks import check_possible, well_formed

NAME = "qosdx.gym:qosdx/Cluster-v0"


def make(scenario="classroom", duration="60s", **more):
    return gymnasium.make(
        NAME, scenario=scenario, settings={"duration": duration}, **more
    ).unwrapped


def play(env, seed, choose=lambda info: 0):
    (observation, info), steps, is_over = env.reset(seed=seed), [], False
    while not is_over:
        observation, reward, _, is_over, info = env.step(choose(info))
        steps.append((observation, reward))
    return np.array([each for each, _ in steps]), [reward for _, reward in steps], info


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["classroom", "air-defence"])
def test_gymnasiums_checker_has_nothing_to_say(scenario):
    with warnings.catch_warnings(action="error"):
        check_env(make(scenario))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_give_each_seeds_own_episode_and_start_again(mode):
    envs = gymnasium.make_vec(NAME, 2, mode, settings={"duration": "5s"})
    envs.reset(seed=7)
    steps = [envs.step(np.zeros(2, int)) for _ in range(7)]
    envs.close()
    alone, rewards, _ = play(make(duration="5s"), 8)
    assert np.array_equal([step[0][1] for step in steps[:5]], alone)
    assert [step[1][1] for step in steps[:5]] == rewards
    assert [step[3].all() for step in steps] == [False] * 4 + [True, False, False]
    assert steps[-1][4]["action_mask"].shape == (2, envs.single_action_space.n)


def test_an_agent_that_does_nothing_earns_what_no_manager_does():
    env = make(duration="120s", levels="agent")
    _, rewards, info = play(env, 3)
    lost = qosdx.run(env.scenario, seed=3, manager="none").totals["utility_lost_pct"]
    assert lost > 5
    assert (
        info["utility_lost_pct"] == env.result().totals["utility_lost_pct"] == pytest.approx(lost)
    )
    assert 100 * (1 - np.mean(rewards)) == pytest.approx(lost, abs=0.05)

    helped = make(duration="120s")
    assert play(helped, 3)[2]["utility_lost_pct"] < lost
    assert set(helped.result().actions["action"]) <= {"lower_qos", "raise_qos"}


@pytest.mark.slow
def test_two_causes_that_plain_monitors_cannot_tell_apart_look_the_same():
    def seen(cause, detail):
        script = [{"cause": cause, "target": "radar", "at": "5s", "size": 3}]
        settings = {"faults": {"script": script}, "monitors.detail": detail, "duration": "15s"}
        return play(make(qosdx.load_scenario("classroom", settings), "15s"), 0)[0]

    assert np.array_equal(seen("surge", "plain"), seen("heavy_input", "plain"))
    assert not np.array_equal(seen("surge", "rate"), seen("heavy_input", "rate"))


def test_a_crash_shows_as_silence_and_moving_a_task_then_evacuates_it():
    script = [{"cause": "crash", "target": "north", "at": "2s"}]
    env = make(qosdx.load_scenario("classroom", {"faults": {"script": script}}), "10s")
    move = env.choices.index(Choice("migrate", 0, 1))
    observations, _, _ = play(env, 0, lambda info: move * (info["time_s"] > 5))
    nodes = dict(zip(env.columns["nodes"], env.tables(observations[-1])["nodes"].T, strict=True))
    assert nodes["heard"].tolist() == (1 - nodes["lost"]).tolist() == [0, 1, 1, 1]
    assert env.tables(observations[-1])["placement"][0].tolist() == [0, 1, 0, 0]
    assert env.result().actions.query("task == 'steering'")["action"].tolist() == ["evacuate"]
    assert not env.action_masks()[env.choices.index(Choice("restart", 1))]


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["classroom", "air-defence"])
def test_the_mask_allows_what_the_enactor_accepts_and_no_other_action(scenario):
    env = make(qosdx.load_scenario(scenario, {"faults.every": None}), "25s", levels="agent")
    env.action_space.seed(0)

    def is_accepted(number):
        repository = env._repository
        try:
            action = well_formed(env._choices.action(number, repository), repository)
            if not action.traits.sets_level:
                check_possible(action, repository)
        except qosdx.InputError:
            return False
        is_idle = action.task not in repository.busy and action.source != action.target
        return (
            action.traits.sets_level
            or is_idle
            or (action.kind == "restart" and action.task not in repository.busy)
        )

    def choose(info):
        assert info["action_mask"][1:].tolist() == list(
            map(is_accepted, range(1, len(env.choices)))
        )
        return env.action_space.sample(info["action_mask"])

    play(env, 0, choose)
    assert len(env.result().actions) >= 20


def test_an_impossible_action_does_nothing_and_a_misuse_is_named():
    env = make(duration="3s")
    with pytest.raises(qosdx.InputError, match="Call reset"):
        env.step(0)
    drop = env.choices.index(Choice("drop_replica", 0))
    assert not play(env, 0, lambda info: drop)[2]["was_possible"]
    assert env.result().actions.empty
    env.reset()
    with pytest.raises(qosdx.InputError, match="There is no action -1"):
        env.step(-1)
    with pytest.raises(qosdx.InputError, match="Did you mean 'agent'"):
        make(levels="agents")


@pytest.mark.slow
def test_the_example_learns_to_rescue_the_tasks_of_a_crashed_node(monkeypatch):
    script = [{"cause": "crash", "target": "north", "at": "2s"}]
    env = make(qosdx.load_scenario("classroom", {"faults": {"script": script}}), "20s")
    monkeypatch.setattr(agent, "EPISODES", 1)
    monkeypatch.setattr(agent, "KEPT", 2)
    weights = agent.learn(env, rounds=2, tried=8)
    assert agent.play(env, weights, 1000) > 1.05 * agent.play(env, np.zeros(agent.WEIGHTS), 1000)

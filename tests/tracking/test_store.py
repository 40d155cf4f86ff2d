"""The status of a run after an exception, an interruption or the termination of its process."""

import sqlite3
from types import SimpleNamespace

import pytest
from tracking.helpers import execute_sql

from siplab.tracking.leases import get_lease_tags
from siplab.tracking.store import ERROR_TAG, RUN_TYPE_TAG, open_store

EVALUATION_TAGS = {RUN_TYPE_TAG: "evaluation"}


@pytest.fixture
def store(working_directory):
    return open_store()


@pytest.fixture
def experiment_id(store):
    return store.get_experiment_id("siplab")


def get_status_after_cleanup(run_id):
    """Return the status of `run_id` after `open_store` has ended the orphaned runs."""
    return open_store().get_run(run_id).info.status


def simulate_killed_process(store, run_id, lease_tags):
    """Restore the state that a killed process leaves: the status RUNNING, and `lease_tags` without their locks."""
    store.client.update_run(run_id, "RUNNING")
    store.log_batch(run_id, tags=lease_tags)


def test_start_run_propagates_user_database_error(store, experiment_id):
    with pytest.raises(sqlite3.OperationalError), store.start_run(experiment_id, "run", {}):
        execute_sql(":memory:", "select * from missing_table")


def test_start_run_treats_chained_keyboard_interrupt_as_interruption(store, experiment_id):
    with pytest.raises(KeyboardInterrupt), store.start_run(experiment_id, "run", {}) as run_id:
        raise RuntimeError("cannot roll back") from KeyboardInterrupt()
    assert store.get_run(run_id).info.status == "KILLED"


def test_active_search_is_not_killed_by_client_with_other_cache(store, experiment_id, monkeypatch, tmp_path):
    with store.start_run(experiment_id, "search", EVALUATION_TAGS) as run_id:
        trial_run_id = store.create_run(experiment_id, "trial", {RUN_TYPE_TAG: "trial"})
        monkeypatch.setenv("SIPLAB_CACHE", str(tmp_path / "other cache"))
        assert get_status_after_cleanup(run_id) == "RUNNING"
        assert get_status_after_cleanup(trial_run_id) == "RUNNING"


def test_run_is_not_killed_while_any_lease_is_held(store, experiment_id):
    with store.start_run(experiment_id, "first worker", EVALUATION_TAGS) as run_id:
        with store.start_run(experiment_id, "second worker", {}, resume_run_id=run_id):
            lease_tags = get_lease_tags(store.get_run(run_id))
        assert len(lease_tags) == 2
        simulate_killed_process(store, run_id, lease_tags)
        assert get_status_after_cleanup(run_id) == "RUNNING"


def test_running_run_without_lease_is_not_killed(store, experiment_id):
    run = store.client.create_run(experiment_id, start_time=1, tags=EVALUATION_TAGS)
    assert get_status_after_cleanup(run.info.run_id) == "RUNNING"


@pytest.fixture
def orphaned_search(store, experiment_id):
    """The run IDs of a search whose two workers were killed, of its open trial, and of another program's run."""
    third_party_run_id = store.client.create_run(experiment_id).info.run_id
    with store.start_run(experiment_id, "first worker", EVALUATION_TAGS) as run_id:
        trial_run_id = store.create_run(experiment_id, "trial", {RUN_TYPE_TAG: "trial"})
        with store.start_run(experiment_id, "second worker", {}, resume_run_id=run_id):
            lease_tags = get_lease_tags(store.get_run(run_id))
    simulate_killed_process(store, run_id, lease_tags)
    return SimpleNamespace(run_id=run_id, trial_run_id=trial_run_id, third_party_run_id=third_party_run_id)


def test_orphaned_search_is_killed_with_its_trial(orphaned_search):
    assert get_status_after_cleanup(orphaned_search.run_id) == "KILLED"
    assert get_status_after_cleanup(orphaned_search.trial_run_id) == "KILLED"


def test_third_party_run_is_not_killed(orphaned_search):
    assert get_status_after_cleanup(orphaned_search.third_party_run_id) == "RUNNING"


def test_resumed_orphaned_run_is_not_killed_again(store, experiment_id, orphaned_search):
    store.end_orphaned_runs()
    with store.start_run(experiment_id, "search", {}, resume_run_id=orphaned_search.run_id):
        assert get_status_after_cleanup(orphaned_search.run_id) == "RUNNING"


def test_successful_resume_deletes_error_tag(store, experiment_id, orphaned_search):
    store.end_orphaned_runs()
    assert ERROR_TAG in store.get_run(orphaned_search.run_id).data.tags
    with store.start_run(experiment_id, "search", {}, resume_run_id=orphaned_search.run_id):
        pass
    assert ERROR_TAG not in store.get_run(orphaned_search.run_id).data.tags

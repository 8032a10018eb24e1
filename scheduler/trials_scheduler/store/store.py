"""Every query.

A write never depends on an earlier read in its transaction: each states its condition itself.
That holds between processes on both databases, and SQLite never has to upgrade a lock.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Engine, Update, func
from sqlalchemy import select as sa_select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import defer
from sqlmodel import Session, col, delete, insert, select, update

from trials_scheduler.store import rows
from trials_scheduler.store.database import explained
from trials_scheduler.store.records import Attempt, AttemptState, Batch, StoredRun
from trials_scheduler.store.tables import AttemptRow, DeploymentRow, RunRow
from trials_shared.faults import is_infrastructure
from trials_shared.rules import Caps
from trials_shared.runs import RunState, UnknownRunError, check_run_id
from trials_shared.verdict import RunResult, Totals, Verdict

_RUNS = select(RunRow).options(defer(RunRow.result))  # type: ignore[arg-type]
_IS_RUNNING = col(RunRow.state) == RunState.RUNNING


class Store:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @contextmanager
    def _session(self) -> Iterator[Session]:
        with explained(self.engine), Session(self.engine) as session, session.begin():
            yield session

    def deployment(self) -> str:
        with self._session() as session:
            return session.exec(select(DeploymentRow.id)).one()

    def add(self, run: StoredRun, key: str | None) -> StoredRun | None:
        """Store a new run and return it, or the one that has this key. None if its id is taken."""
        with self._session() as session:
            try:
                session.exec(insert(RunRow), params=[rows.of_run(run) | {"key": key}])
            except IntegrityError:
                session.rollback()
            else:
                return run
        with self._session() as session:
            row = session.exec(_RUNS.where(RunRow.key == key)).first() if key else None
            return rows.to_run(row) if row else None

    def run(self, run: str) -> StoredRun:
        with self._session() as session:
            row = session.exec(_RUNS.where(RunRow.id == check_run_id(run))).first()
            if row is None:
                raise UnknownRunError(run)
            return rows.to_run(row)

    def runs(self, limit: int | None = None, idle_since: float | None = None) -> list[StoredRun]:
        """The newest first."""
        query = _RUNS.order_by(col(RunRow.created).desc()).limit(limit)
        if idle_since is not None:
            query = query.where(RunRow.updated < idle_since)
        with self._session() as session:
            return [rows.to_run(row) for row in session.exec(query)]

    def running(self, local_run: str | None = None) -> dict[str, int]:
        """The revision of each fleet run that should go on, or else of that one local run."""
        query = select(RunRow.id, RunRow.revision).where(
            _IS_RUNNING, RunRow.local == bool(local_run)
        )
        if local_run:
            query = query.where(RunRow.id == local_run)
        with self._session() as session:
            return dict(session.exec(query.order_by(col(RunRow.created))).all())

    def count_runs(self) -> dict[tuple[str, str | None], int]:
        """By state and verdict."""
        query = select(RunRow.state, RunRow.verdict, func.count())
        with self._session() as session:
            found = session.exec(query.group_by(RunRow.state, col(RunRow.verdict)))
            return {(state, verdict): count for state, verdict, count in found}

    def result(self, run: str) -> RunResult | None:
        with self._session() as session:
            text = session.exec(select(RunRow.result).where(RunRow.id == run)).first()
        return RunResult.model_validate_json(text) if text else None

    def cancel(self, run: str) -> None:
        with self._session() as session:
            session.exec(_change(run, state=RunState.CANCELLED).where(_IS_RUNNING))

    def reopen(self, run: StoredRun, caps: Caps, *, local: bool) -> bool:
        """False if the run has changed since it was read. An error's lost trials start afresh."""
        reopening = _change(
            run.id,
            state=RunState.RUNNING,
            verdict=None,
            result=None,
            caps=caps.model_dump_json(),
            local=local,
            revision=run.revision + 1,
        ).where(col(RunRow.revision) == run.revision, col(RunRow.verdict) == run.progress.verdict)
        forgiving = (
            update(AttemptRow)
            .where(col(AttemptRow.run) == run.id)
            .where(col(AttemptRow.state).in_([AttemptState.RETRIED, AttemptState.LOST]))
            .values(state=AttemptState.DROPPED)
        )
        with self._session() as session:
            reopened = bool(session.exec(reopening).rowcount)
            if reopened and run.progress.verdict is Verdict.ERROR:
                session.exec(forgiving)
            return reopened

    def remove(self, run: StoredRun) -> bool:
        """False if the run was resumed since it was read."""
        with self._session() as session:
            unchanged = _change(run.id).where(col(RunRow.revision) == run.revision)
            if not session.exec(unchanged).rowcount:
                return False
            session.exec(delete(AttemptRow).where(col(AttemptRow.run) == run.id))
            session.exec(delete(RunRow).where(col(RunRow.id) == run.id))
            return True

    def commit(self, batch: Batch) -> None:
        with self._session() as session:
            if batch.started:
                starts = [rows.of_attempt(attempt) for attempt in batch.started]
                session.exec(insert(AttemptRow), params=starts)
            if batch.ended:
                ends = [rows.of_ending(attempt) for attempt in batch.ended.values()]
                session.exec(update(AttemptRow), params=ends)
            for run in batch.progressed:
                progress = run.progress.model_dump_json()
                session.exec(_change(run.id, progress=progress, seconds=run.seconds))
            for run, result in batch.finished:
                finishing = _change(
                    run.id,
                    state=RunState.FINISHED,
                    verdict=result.verdict,
                    result=result.model_dump_json(),
                )
                session.exec(finishing.where(_IS_RUNNING, col(RunRow.revision) == run.revision))

    def attempt(self, attempt: str) -> Attempt | None:
        with self._session() as session:
            row = session.get(AttemptRow, attempt)
            return rows.to_attempt(row) if row else None

    def attempts(self, run: str, case: str | None = None) -> Iterator[Attempt]:
        """In the order of their starts. They are read in pages, as a run may have very many."""
        query = select(AttemptRow).where(AttemptRow.run == run).order_by(col(AttemptRow.started))
        if case is not None:
            query = query.where(AttemptRow.case_id == case)
        with self._session() as session:
            yield from map(rows.to_attempt, session.exec(query.execution_options(yield_per=500)))

    def totals(self, run: str) -> Totals:
        sums = (func.count(), func.sum(AttemptRow.spent), func.sum(AttemptRow.grader_cost))
        kind = (col(AttemptRow.state), col(AttemptRow.fault))
        query = sa_select(*kind, *sums).where(col(AttemptRow.run) == run).group_by(*kind)
        with self._session() as session:
            groups = session.connection().execute(query).all()
        return Totals(
            trials=sum(count for state, _, count, *_ in groups if state == AttemptState.COUNTED),
            attempts=sum(count for _, _, count, *_ in groups),
            infrastructure_errors=sum(
                count for _, fault, count, *_ in groups if fault and is_infrastructure(fault)
            ),
            cost=sum(spent for *_, spent, _ in groups),
            grader_cost=sum(grader_cost for *_, grader_cost in groups),
        )


def _change(run: str, **values: Any) -> Update:
    return update(RunRow).where(col(RunRow.id) == run).values(updated=time.time(), **values)

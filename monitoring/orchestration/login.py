"""Airflow's login and its rights on DAGs, as the dashboard asks for them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlencode

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from airflow.models.dag import DagModel
from fastapi import HTTPException, Request

from monitoring.orchestration.monitor_dag import PREFIX
from monitoring.orchestration.plugin import airflow_root


@dataclass(frozen=True)
class AirflowUser:
    """May see the monitors whose DAGs they may read, and act on those whose DAGs they may trigger."""

    user: BaseUser

    @property
    def name(self) -> str:
        return self.user.get_name()

    def readable(self, monitors: Collection[str]) -> set[str]:
        dag_ids = [PREFIX + name for name in monitors]
        teams, by_team = DagModel.get_dag_id_to_team_name_mapping(dag_ids), defaultdict(set)
        for dag_id in dag_ids:
            by_team[teams.get(dag_id)].add(dag_id)
        return {
            dag_id.removeprefix(PREFIX)
            for team, ids in by_team.items()
            for dag_id in get_auth_manager().filter_authorized_dag_ids(
                dag_ids=ids, user=self.user, team_name=team
            )
        }

    def may_act(self, monitor: str) -> bool:
        dag = DagDetails(id=PREFIX + monitor, team_name=DagModel.get_team_name(PREFIX + monitor))
        return get_auth_manager().is_authorized_dag(
            method="POST", access_entity=DagAccessEntity.RUN, details=dag, user=self.user
        )


class AirflowHost:
    async def identify(self, request: Request) -> AirflowUser | None:
        try:
            return AirflowUser(await get_user(request, None, await bearer_scheme(request)))
        except HTTPException:
            return None

    def login_url(self, request: Request) -> str:
        back = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return f"{airflow_root()}/api/v2/auth/login?{urlencode({'next': back})}"

"""Builds the adapters that the settings name."""

from collections.abc import Callable

from bot.adapters.argocd import ArgoCd
from bot.adapters.argocd_api import ArgoCdApi
from bot.adapters.argocd_evidence import ArgoCdEvidence
from bot.adapters.argocd_fleet import ArgoCdFleet
from bot.adapters.kubernetes import Cluster
from bot.adapters.kubernetes_remotes import RemoteClusters
from bot.adapters.pool import NamespacePool
from bot.adapters.pool_cluster import PoolCluster
from bot.adapters.prometheus import Prometheus
from bot.adapters.registry import OciRegistry
from bot.adapters.service_network import ServiceNetwork
from bot.adapters.templater import Programs
from bot.cli.settings import Settings, revealed
from bot.cli.wiring_forge import forge_services
from bot.domain.applications import Application
from bot.domain.destinations import Sight, Unseen
from bot.domain.ports import Environment
from bot.phases.services import Services


def connect(settings: Settings, *, dry_run: bool = False) -> Services:
    cluster, cache = Cluster(settings.kubeconfig), settings.cache
    return Services(
        **vars(forge_services(settings, dry_run=dry_run)),
        applications=ArgoCd(cluster, settings.sdo_argocd_namespace),
        environment=cluster,
        elsewhere=_other_clusters(settings),
        templater=Programs(cache / "templating"),
        records=cache / "records",
        home=settings.sdo_home,
        remote_renderer=_argocd_api(settings),
        metrics=_prometheus(settings),
        registry=OciRegistry(settings.sdo_registry_logins),
        inside_cluster=ServiceNetwork(cluster).is_inside,
        pool=None if dry_run else connect_pool(settings),
    )


def connect_fleet(settings: Settings) -> ArgoCdFleet:
    cluster, projects = Cluster(settings.kubeconfig), settings.sdo_projects.replace(",", " ").split()
    return ArgoCdFleet(cluster, settings.sdo_argocd_namespace, projects, settings.sdo_selector)


def connect_pool(settings: Settings) -> NamespacePool:
    elsewhere = settings.sdo_pool_kubeconfig
    cluster = PoolCluster(elsewhere, "SDO_POOL_KUBECONFIG") if elsewhere else PoolCluster(settings.kubeconfig)
    return NamespacePool(cluster)


def _other_clusters(settings: Settings) -> Callable[[Application], tuple[Environment, Sight]]:
    kubeconfig, api = settings.sdo_clusters_kubeconfig, _argocd_api(settings)
    remotes = RemoteClusters(kubeconfig) if kubeconfig else None

    def best_sight(app: Application) -> tuple[Environment, Sight]:
        if remotes and (cluster := remotes.find(app.cluster)):
            return cluster, "cluster"
        return (ArgoCdEvidence(api, app), "application") if api else (Unseen(), "nothing")

    return best_sight


def _prometheus(settings: Settings) -> Prometheus | None:
    url = settings.sdo_prometheus_url
    return Prometheus(url, revealed(settings.sdo_prometheus_token)) if url else None


def _argocd_api(settings: Settings) -> ArgoCdApi | None:
    url, token = settings.sdo_argocd_url, revealed(settings.sdo_argocd_token)
    return ArgoCdApi(url, token) if url and token else None

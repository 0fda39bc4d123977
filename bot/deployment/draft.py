"""The draft that needs no model: a Kustomize folder and its Argo CD Application."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from posixpath import basename, dirname, relpath

from bot.deployment.compose.project import FILE_NAMES, Project, Reader, with_override
from bot.deployment.compose.variables import Variables
from bot.deployment.folder import Folder
from bot.deployment.notes import Notes
from bot.deployment.parts import Part, Whole, label
from bot.deployment.vault import REFERENCE, Vault, readable
from bot.deployment.workloads import in_wave, manifests
from bot.domain.errors import PermanentError
from bot.domain.values import Json
from bot.knowledge.architecture.codebase import ASIDE
from bot.knowledge.architecture.source_map import SourceMap
from bot.manifests.images import Image
from bot.manifests.yaml import dump

KUSTOMIZATION, APPLICATION = "kustomization.yaml", "argocd/application.yaml"
NO_REPOSITORY = "https://git.example.com/OWNER/REPOSITORY.git"


@dataclass(frozen=True)
class Order:
    name: str
    repository_url: str | None
    branch: str
    path: str
    """Of the manifests, in that repository."""
    tag: str
    registry: str | None = None
    images: Mapping[str, str] = field(default_factory=dict)
    """By service."""
    compose_files: Sequence[str] = ()
    profiles: Sequence[str] = ()


@dataclass
class Draft:
    files: dict[str, str]
    origins: list[str]
    notes: Notes
    builds: dict[str, str]
    """How to make each image that is built from this source."""
    secret_values: list[str] = field(repr=False)
    """For the redactor."""


def draft(folder: Folder, order: Order) -> Draft:
    vault, notes = Vault(), Notes()
    whole = Whole(order.name, _project(folder, order, vault, notes), folder, vault, notes)
    if unknown := sorted(set(map(label, order.images)) - {part.name for part in whole.parts}):
        raise PermanentError(f"--image: {unknown[0]} is none of {', '.join(part.name for part in whole.parts)}")
    # Servers first, so that a password is named after where it is set, and recognised where it is used.
    parts = sorted(whole.parts, key=lambda part: (not part.known.ports, part.wave))
    for name, value in (pair for part in parts for pair in part.environment.items()):
        if vault.is_whole_secret(name, value):
            vault.reference(name, value)
    images, files = _Images(whole, order), {}
    claims: dict[str, Json] = {}
    for part in sorted(whole.parts, key=lambda part: part.wave):
        own, shared = manifests(part, images.of(part), whole)
        files[f"workloads/{part.name}.yaml"] = "---\n".join(map(dump, own))
        # Many a claim is bound only when a pod uses it, and Argo CD would wait for that in an earlier wave.
        for name, claim in shared.items():
            claim["metadata"] |= {"annotations": in_wave(part.wave)} if part.wave else {}
            claims.setdefault(name, claim)
    if claims:
        files["claims.yaml"] = "---\n".join(map(dump, claims.values()))
    if len(whole.project.networks) > 1:
        notes.left_out("Networks", "Compose's networks kept services apart. Here all can reach each other.")
    if not order.repository_url:
        notes.supply(APPLICATION, "The repository's URL, and the folder of these files in it.")
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "labels": [{"pairs": {"app.kubernetes.io/part-of": order.name}}],
        "resources": sorted(files),
        "configMapGenerator": [{"name": name, "files": paths} for name, paths in whole.config_maps.items()],
        "images": list(images.entries.values()),
    }
    files[KUSTOMIZATION] = dump({key: value for key, value in kustomization.items() if value})
    files[APPLICATION] = dump(_application(order))
    origins = whole.project.files or [part.dockerfile for part in whole.parts]
    return Draft(files | whole.files, origins, notes, images.builds, vault.values)


def _project(folder: Folder, order: Order, vault: Vault, notes: Notes) -> Project:
    files = list(order.compose_files) or _compose_files(folder)
    if files:
        return Reader(folder, notes).project(files, Variables(vault, notes), order.profiles)
    source_map = SourceMap(folder.codebase, order.name, ".")
    places = [place for place, path in source_map.dockerfiles.items() if not ASIDE.search(path)]
    if not places:
        raise PermanentError(f"{folder.root} has neither a Compose file nor a Dockerfile")
    components, services = [source_map.built_from(place) for place in places], {}
    source_map.search(components)
    for place, component in zip(places, components, strict=True):
        is_unique = [each.name for each in components].count(component.name) == 1
        name = component.name if is_unique else place
        services[name] = {"build": {"context": place, "dockerfile": basename(source_map.dockerfiles[place])}}
        if unset := [f"`{variable}`" for variable in component.variables_unset]:
            notes.assumed(label(name), f"Its code reads {', '.join(unset)}, which no Dockerfile sets.")
    return Project([], services)


def _compose_files(folder: Folder) -> list[str]:
    """At the top; or else the only project that lies further down."""
    found = [name for name in FILE_NAMES if folder.is_file(name)]
    found = found[:1] or [p for p in folder.codebase.paths() if basename(p) in FILE_NAMES and not ASIDE.search(p)]
    if len(set(map(dirname, found))) > 1:
        raise PermanentError(f"There are several Compose projects. Choose one with -f: {', '.join(found[:10])}")
    return with_override(folder, found[0]) if found else []


class _Images:
    """Workloads name the project's own images in short, so that a release changes one line of the kustomization."""

    def __init__(self, whole: Whole, order: Order) -> None:
        self._whole, self._order = whole, order
        self._given = {label(name): image for name, image in order.images.items()}
        self.entries: dict[str, Json] = {}
        self.builds: dict[str, str] = {}

    def of(self, part: Part) -> str:
        written = str(part.get("image", default=""))
        builders = (each for each in self._whole.parts if each.context)
        twins = (
            b for b in builders if (b.get("build") == part.get("build") if part.context else b.get("image") == written)
        )
        builder, given = next(twins, None), self._given.get(part.name)
        if given or not builder:
            return given or self._pulled(part, written)
        repository, tag, _ = Image.parse(str(builder.get("image", default="")))
        is_published = "/" in repository.strip("/") and not REFERENCE.search(repository + tag)
        name = f"{self._order.name}-{builder.name}" if builder.name != self._order.name else builder.name
        if self._order.registry or not is_published:
            repository, tag = f"{self._order.registry or 'registry.example.com'}/{name}", ""
        tag = tag if any(map(str.isdigit, tag)) else self._order.tag
        if not (self._order.registry or is_published):
            self._whole.notes.supply(KUSTOMIZATION, "Your registry, for `registry.example.com`. Or use `--registry`.")
        self.entries[name] = {"name": name, "newName": repository, "newTag": tag}
        self.builds[f"{repository}:{tag}"] = self._recipe(builder)
        return name

    def _pulled(self, part: Part, written: str) -> str:
        image = REFERENCE.sub("", written).strip("/:")
        if image != written:
            self._whole.notes.supply(
                part.name, f"Its image: a variable in it has no value. Use `--image {part.name}=…`."
            )
        elif "@" not in image and not any(map(str.isdigit, Image.parse(image).tag)):
            self._whole.notes.supply(part.name, f"A version for `{image}`, whose tag moves. Give it with `--image`.")
        return image or part.name

    def _recipe(self, part: Part) -> str:
        context = part.context or "."
        words = ["docker build"]
        words += [f"--file {part.dockerfile}"] if relpath(part.dockerfile, context) != "Dockerfile" else []
        words += [f"--target {part.target}"] if part.target else []
        if part.get("build", "target") and not part.target:
            self._whole.notes.left_out(part.name, "Its build target is for development, so the last stage is used.")
        words += (
            f"--build-arg {str(argument).partition('=')[0]}" for argument in part.get("build", "args", default=())
        )
        return readable(" ".join([*words, context]))


def _application(order: Order) -> Json:
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": order.name, "namespace": "argocd"},
        "spec": {
            "project": "default",
            "source": {
                "repoURL": order.repository_url or NO_REPOSITORY,
                "targetRevision": order.branch,
                "path": order.path,
            },
            "destination": {"server": "https://kubernetes.default.svc", "namespace": order.name},
            "syncPolicy": {"automated": {"prune": True, "selfHeal": True}, "syncOptions": ["CreateNamespace=true"]},
        },
    }

"""What all sources share, and the stage that reads files."""

import abc
import dataclasses

from feedline import _native
from feedline._base.frozen import frozen
from feedline._io.files import storage_of
from feedline._io.storage import Storage, current_folder
from feedline._plan.builder import Builder
from feedline._plan.changes import Freedom
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stage import Built, Role, Stage
from feedline._plan.traits import Traits
from feedline._records.readers import Reader, WholeFileReader


@frozen(kw_only=True)
class Source(Stage):
    is_gauged = True

    seed: int | None
    from_epoch: int = 0
    folder: str = dataclasses.field(default_factory=current_folder)  # where its paths start

    def traits(self, *inputs: Traits) -> Traits:
        return Traits(seeded=self.seed is not None, all_seeded=self.seed is not None)

    def draws_seed(self, own: Traits) -> bool:
        return self.seed is None

    def starting_at(self, epoch: int, is_loader_pass: bool) -> Stage:
        return dataclasses.replace(self, from_epoch=epoch)


@frozen(kw_only=True)
class Reading(Stage):
    """Reads the named files in some format."""

    kind = "read"
    saved = ("records", "cycle_length")
    unnamed = 1
    role = Role.READER
    state_path = ("input",)
    leaves_free = Freedom.EPOCHS
    is_gauged = True

    cycle_length: int
    with_origin: bool = False
    length: int | None = None  # where metadata tells

    @property
    @abc.abstractmethod
    def records(self) -> str:
        """Stands for the way in which files divide into records."""

    @abc.abstractmethod
    def record_format(self, site: Site) -> _native.RecordFormat: ...

    def traits(self, *inputs: Traits) -> Traits:
        # Its records count as one source, whatever their names came from.
        repeating = min(inputs[0].repeating_sources, 1)
        records = inputs[0].regrouped()
        return records.but(length=self.length, repeating_sources=repeating, has_origins=True)

    def form_of_input(self, own: _native.Form) -> _native.Form:
        return _native.Form.arrays

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        names, seed = inputs[0]
        options = _native.ReadOptions(
            _native.format_in_store(self.record_format(site), storage_of_names(site.node)),
            self.cycle_length,
            self.with_origin,
            not site.upstream.live,
            site.upstream.file_names or self.cycle_length,
            site.is_in_step and not self._has_one_record_in_a_file(),
        )
        return Built(_native.read_stage(builder.set_up(site), names, options), seed)

    def _has_one_record_in_a_file(self) -> bool:
        return False


@frozen(kw_only=True)
class Read(Reading):
    reader: Reader
    gives_bytes: bool = False  # even of text, which it then need not check

    @property
    def records(self) -> str:
        return self.reader._identity()

    def traits(self, *inputs: Traits) -> Traits:
        records, names = super().traits(*inputs), inputs[0]
        if not self._has_one_record_in_a_file():
            return records
        return records.but(length=names.length, period=names.period, repeatable=names.repeatable)

    def record_format(self, site: Site) -> _native.RecordFormat:
        return self.reader._format_for(is_in_step=site.is_in_step, gives_bytes=self.gives_bytes)

    def _has_one_record_in_a_file(self) -> bool:
        return isinstance(self.reader, WholeFileReader)


def storage_of_names(names: Node) -> Storage | None:
    """Where the names lead that are the elements of `names`."""
    sources = (node.stage for node in names.walk() if node.traits.file_names is not None)
    return storage_of(*(source.files() for source in sources))

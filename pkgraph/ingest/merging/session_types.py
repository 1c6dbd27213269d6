"""The in-memory form of sessions, and of the exports that contain them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pkgraph.ingest.source_tables import EXPORTS_PER_LOAD

# The columns of a line that do not distinguish two copies of a session if the file of one copy lacks them.
DETAIL_COLUMNS = ("price", "title", "alternate_key")


@dataclass(frozen=True)
class Export:
    """One loaded file of events: a row of the table `exports`.

    Attributes:
        id: The load's number times `EXPORTS_PER_LOAD`, plus the file's index in that load.
        format: The file's `Source.format`.
        columns: The columns that the file has.
        key_kind: "id" or "sku", if the file declares the kind of its product keys.
        has_whole_orders: Whether each order in the file is complete.
        has_unique_sessions: Whether a session id identifies one session, whatever its customers and times.
        is_forced: Whether it was loaded with --force, which makes it the newest.
        newest_time: The time of its last line. None for a list of cancellations or returns.
        modified_time: The file's modification time.
        newer_exports: The ids of the exports that were loaded before it and created after it.
    """

    id: int
    format: str
    columns: list[str]
    key_kind: str | None
    has_whole_orders: bool
    has_unique_sessions: bool
    is_forced: bool
    newest_time: int | None
    modified_time: int | None
    newer_exports: list[int]

    @property
    def load(self) -> int:
        """The number of the load that included the file."""
        return self.id // EXPORTS_PER_LOAD

    @property
    def has_status(self) -> bool:
        """Whether the file has a status column."""
        return "status" in self.columns


class Line(NamedTuple):
    """One event of a session. `load` is the number of the load that added it."""

    product_key: str
    event: str
    time: int | None
    quantity: float
    query: str | None
    promotion: str | None
    price: float | None
    title: str | None
    alternate_key: str | None
    load: int

    @property
    def identity(self) -> tuple[object, ...]:
        """The fields that identify the line within its session."""
        return self.product_key, self.event, self.time, self.quantity, self.query

    @property
    def content(self) -> tuple[object, ...]:
        """All fields except `load`."""
        return self[:-1]

    @property
    def is_sale(self) -> bool:
        """Whether it is a purchase of a product, rather than a view, a search, a credit or a bare cancellation."""
        is_credit = self.quantity < 0 or (self.price is not None and self.price < 0)
        return self.event == "purchase" and not is_credit and self.product_key != ""


@dataclass(frozen=True)
class Session:
    """One file's copy of a session, or the result of merging copies.

    Attributes:
        customer: The hash of the customer id.
        visitor: The hash of a second id of the customer.
        status: The meaning of the order's status if the order is void, and otherwise None.
        returned: The product keys of the void lines in an order that is not void.
        order_id: A second id of the order.
        lines: The events, in order.
    """

    customer: str | None
    visitor: str | None
    status: str | None
    returned: tuple[str, ...]
    order_id: str | None
    lines: tuple[Line, ...]

    @property
    def header(self) -> tuple[object, ...]:
        """All fields except `lines`."""
        return self.customer, self.visitor, self.status, self.returned, self.order_id

    @cached_property
    def products(self) -> frozenset[str]:
        """The product keys of the sale lines."""
        return frozenset(line.product_key for line in self.lines if line.is_sale)

    @cached_property
    def times(self) -> list[int]:
        """The sorted times of the lines that have one."""
        return sorted(line.time for line in self.lines if line.time is not None)

    @cached_property
    def order_state(self) -> tuple[object, ...]:
        """The status, the returned products, and the quantity of each sale line."""
        sales = sorted((line.product_key, line.quantity) for line in self.lines if line.is_sale)
        return self.status, self.returned, sales

    @cached_property
    def content(self) -> tuple[object, ...]:
        """The header and the lines, independent of the lines' order and load numbers."""
        return self.header, sorted((line.content for line in self.lines), key=repr)

    @property
    def is_adjustment(self) -> bool:
        """Whether it only cancels or credits an order."""
        return self.status is not None or not any(line.is_sale or line.event != "purchase" for line in self.lines)

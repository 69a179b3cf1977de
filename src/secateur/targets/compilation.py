"""One compilation for any target: found in the cache, or done by another process or by this one."""

from concurrent.futures import Future

from secateur.common.errors import InputError
from secateur.targets import cache, compilers
from secateur.targets.capture import CapturedCode
from secateur.targets.device import Notify
from secateur.targets.jobs import Build


class Compilation:
    """Captured code with the function that builds it. `name` is None if it cannot be cached."""

    def __init__(self, captured: CapturedCode, target: str, build: Build, notice: str) -> None:
        self._captured, self._target, self._build, self._notice = captured, target, build, notice
        self.name = cache.key(captured, target)
        self._stored: bytes | None = None

    @property
    def is_stored(self) -> bool:
        if self._stored is None and self.name:
            self._stored = cache.read(self.name)
        return self._stored is not None

    @property
    def is_unchanged(self) -> bool:
        """Whether the global arrays that it refers to still hold what they held."""
        return self.name is not None and self.name == cache.key(self._captured, self._target)

    def order(self) -> Future[None] | None:
        """Have another process compile it, if one can."""
        kernels = [kernel.original.__name__ for kernel, _ in self._captured.kernels]
        kind = self._target, self._captured.is_general, *kernels
        return compilers.order(self.name, self._build, kind) if self.name else None

    def order_for_later(self) -> None:
        if self.name:
            compilers.order_for_later(self.name, self._build)

    def await_elsewhere(self, notify: Notify) -> bool:
        """Wait for another process to compile it, if need be. Return whether it is stored."""
        if not self.is_stored and (job := self.order()):
            notify(self._notice)
            compilers.wait_for(job)
        return self.is_stored

    def fetch(self, notify: Notify) -> tuple[bytes, bool]:
        """Return the code, which is compiled here if need be, and whether it may be reused."""
        if self._stored is not None:
            return self._stored, True

        def build() -> tuple[bytes, bool]:
            notify(self._notice)
            try:
                cache.require_writable()
            except InputError as error:
                notify(f"every run has to compile, as it {error}")
            return self._build()

        return cache.fetch(self.name, build)

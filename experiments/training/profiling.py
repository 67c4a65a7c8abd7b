"""Records a profiler trace of some training steps."""

import jax
from etils import epath


class Profile:
    """Traces `steps` steps, from the end of a phase's first call, which is spent compiling."""

    def __init__(self, folder: epath.Path, steps: int) -> None:
        self._folder, self._left, self._tracing = folder, steps, False

    def after_call(self, steps: int) -> None:
        if self._tracing:
            self._left -= steps
            if self._left <= 0:
                self.close()
        elif self._left > 0:
            jax.profiler.start_trace(str(self._folder))
            self._tracing = True

    def close(self) -> None:
        if self._tracing:
            self._tracing = False
            jax.profiler.stop_trace()

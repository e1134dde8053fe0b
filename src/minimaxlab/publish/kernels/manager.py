"""Start the kernel that plain papermill would, in this interpreter."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner
from jupyter_core.utils import run_sync

from minimaxlab.publish.kernels import tracing
from minimaxlab.publish.kernels.processes import ONE_THREAD, Watchdog, build_python_path

KERNEL_ARGUMENTS = [
    "--HistoryManager.enabled=False",
    "--IPKernelApp.capture_fd_output=False",
    "--IPKernelApp.log_level=ERROR",
]
MAX_SOCKET_DIRECTORY_BYTES = 90  # the whole path of a socket may have about 104


class KernelManager(AsyncKernelManager):
    """Remembers its client, which papermill leaves open with three threads and a dozen files."""

    last_client: AsyncKernelClient | None = None

    def client(self, **settings: object) -> AsyncKernelClient:  # type: ignore[override]
        self.last_client = super().client(**settings)
        return self.last_client


@contextmanager
def start_kernel(
    working_directory: Path,
    temp_directory: Path,
    watchdog: Watchdog,
    *,
    worker_count: int,
    trace_inputs: bool,
) -> Iterator[KernelManager]:
    # With no directories to search, "python3" is this interpreter, whatever else is registered.
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    manager.connection_file = str(temp_directory / "connection.json")
    if os.name == "posix" and len(bytes(temp_directory)) <= MAX_SOCKET_DIRECTORY_BYTES:
        manager.transport, manager.ip = "ipc", str(temp_directory / "k")  # no race for TCP ports
    (temp_directory / "matplotlibrc").touch()
    environment = os.environ | ONE_THREAD
    environment |= {
        "IPYTHONDIR": str(temp_directory),
        "MATPLOTLIBRC": str(temp_directory),
        "MINIMAXLAB_JOBS": str(worker_count) if worker_count > 1 else "",
        "MINIMAXLAB_TERMINAL_PROGRESS": "1",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "PYTHONPATH": build_python_path(),
        "PYTHONSTARTUP": "",
    }
    arguments = KERNEL_ARGUMENTS + [f"--ext={tracing.__name__}"] * trace_inputs
    run_sync(manager.start_kernel)(
        cwd=str(working_directory), env=environment, extra_arguments=arguments
    )
    try:
        assert isinstance(manager.provisioner, LocalProvisioner)
        assert manager.provisioner.pid is not None
        watchdog.register(manager.provisioner.pid)
        yield manager
    finally:
        if manager.last_client:
            manager.last_client.stop_channels()
        run_sync(manager.shutdown_kernel)(now=True)

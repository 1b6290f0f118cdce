"""Many games stepped in one compiled call."""

from cambio_env.batch.batch import Batch
from cambio_env.batch.tables import Tables

__all__ = ["Batch", "Tables"]

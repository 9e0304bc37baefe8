"""Training and scoring on Dask."""

from importlib.util import find_spec

from pusu.errors import ClusterError

if not (find_spec("dask") and find_spec("distributed")):
    raise ClusterError('this needs Dask. In your clone of pusu, run: pip install ".[dask]"')

from pusu.distributed.partitions import PartitionSource, score_partitions
from pusu.distributed.spreading import spread_data

__all__ = ["PartitionSource", "score_partitions", "spread_data"]

"""Training and scoring on Dask."""

from importlib.util import find_spec

from pusu.errors import ClusterError

if not (find_spec("dask") and find_spec("distributed")):
    raise ClusterError("this needs Dask. Install it with: pip install 'pusu[dask]'")

from pusu.distributed.scoring import score_partitions
from pusu.distributed.spreading import spread_data

__all__ = ["score_partitions", "spread_data"]

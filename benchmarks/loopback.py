"""A Dask cluster that listens on 127.0.0.1 alone. The tests use it too."""

import distributed


def local_cluster(workers, **options):
    # Every address is spelled out: by default, the dashboard listens on all interfaces.
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        protocol="tcp://",
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        **options,
    )

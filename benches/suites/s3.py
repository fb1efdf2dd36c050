"""TPC-H from an S3 server on loopback."""

import contextlib
import os
import subprocess

import pyarrow.fs

from engines import ROOT

from .tpch import Parquet

DELAY_MILLIS = 30
KEY, SECRET, REGION = "tests", "a-secret-for-the-tests", "us-east-1"


class S3(Parquet):
    """
    Three queries of [TPC-H from Parquet](parquet.md), with the files in SeaweedFS on loopback, behind a proxy that
    holds each request for 30 ms. The server and the proxy share the two cores with the engine. Neither engine keeps any
    data or footer between runs.
    """

    title = "TPC-H from S3"
    names, peers = ["1", "3", "6"], ["polars"]
    unprofiled = names
    is_charted = is_in_readme = False
    builds_alone = waits = True

    def targets(self, names):
        return [*super().targets(names), "--features=pipewright-benches/cloud", "--package=pipewright-cloud-tests", "--bin=delay"]

    @contextlib.contextmanager
    def served(self, directory):
        # Each prints where it listens, and ends with its input.
        def started(*command):
            return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

        with started(ROOT / "tests/cloud/with-server", "sh", "-c", "echo $S3_TEST_PORT; cat") as server:
            port = server.stdout.readline().strip()
            store = pyarrow.fs.S3FileSystem(access_key=KEY, secret_key=SECRET, region=REGION, endpoint_override=f"http://127.0.0.1:{port}")
            for table, file in self.files(directory).items():
                pyarrow.fs.copy_files(file, f"bucket/{table}.parquet", destination_filesystem=store)
            with started(self.programs / "delay", port, str(DELAY_MILLIS)) as proxy:
                endpoint = f"http://{proxy.stdout.readline().strip()}"
                os.environ.update(AWS_ENDPOINT_URL=endpoint, AWS_ALLOW_HTTP="true", AWS_REGION=REGION, AWS_ACCESS_KEY_ID=KEY, AWS_SECRET_ACCESS_KEY=SECRET)
                yield "s3://bucket"

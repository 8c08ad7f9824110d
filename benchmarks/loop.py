"""Time the loop that users run, in which every list follows a feedback, beside one run of SASRec in the same process.

CARS_DATA=... python -m benchmarks.loop DIR --profiles-in /dev/shm

DIR is an application: of the log's training part, or from cars-init.
 The events are those of both protocols, and the three calls take turns.
"""

import tempfile
from pathlib import Path
from time import perf_counter_ns

import click
import numpy as np

import runtime
from benchmarks.folds import data_folder
from benchmarks.live import LOGS, live_table, replay
from benchmarks.report import SHOW_DEFAULTS, json_option, report
from benchmarks.timing import compared
from benchmarks.workload import describe, directory_argument
from runtime.graphs import onnxruntime

SASREC_ITEMS, SASREC_EVENTS = 4_800, 50


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@directory_argument
@click.option("--log", type=click.Choice(LOGS), default="foursquare-nyc")
@click.option("--profiles-in", type=click.Path(exists=True, file_okay=False), help="[default: the temporary folder]")
@json_option
def main(directory: Path, log: str, profiles_in: str | None, json_file: Path | None) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    sasrec = onnxruntime.InferenceSession(data_folder() / "live" / "sasrec-timing.onnx", options)
    rng, table, tables = np.random.default_rng(0), live_table(log), {}
    for protocol in replay().PROTOCOLS:
        times_ns = []
        with (
            tempfile.TemporaryDirectory(dir=profiles_in) as scratch,
            runtime.load(directory, Path(scratch, "profiles.sqlite")) as recommender,
        ):
            heading = describe(recommender.bundle)
            for user, item, sensed in replay().events(table, protocol):
                feed = {"x": rng.integers(SASREC_ITEMS, size=(1, SASREC_EVENTS))}
                marks = [perf_counter_ns()]
                sasrec.run(None, feed)
                marks.append(perf_counter_ns())
                list(recommender.recommend(user, sensed))
                marks.append(perf_counter_ns())
                recommender.feedback(user, item, sensed)
                times_ns.append(np.diff([*marks, perf_counter_ns()]))
        peer, lists, feedbacks = np.array(times_ns).T / 1000
        calls = {"SASRec": peer, "recommend": lists, "feedback": feedbacks, "both": lists + feedbacks}
        tables[f"{log}, {protocol}"] = compared(calls)
    report(heading, tables, json_file)


if __name__ == "__main__":
    main()

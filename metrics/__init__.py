"""Pure functions on arrays. The reference comes first; times are seconds and ratios run from 0 to 1."""

from callmark.metrics.bootstrap_events import FEWEST_RECORDINGS as FEWEST_RECORDINGS
from callmark.metrics.bootstrap_events import block_counts as block_counts
from callmark.metrics.bootstrap_events import bootstrap_f as bootstrap_f
from callmark.metrics.bootstrap_lwlrap import bootstrap_lwlrap as bootstrap_lwlrap
from callmark.metrics.bootstrap_rows import bootstrap_mean_ap as bootstrap_mean_ap
from callmark.metrics.bootstrap_survey import FEWEST_TARGETS as FEWEST_TARGETS
from callmark.metrics.bootstrap_survey import bootstrap_recording_ap as bootstrap_recording_ap
from callmark.metrics.bootstrap_survey import recording_ap as recording_ap
from callmark.metrics.counts import OFFICIAL_FLOOR as OFFICIAL_FLOOR
from callmark.metrics.counts import Counts as Counts
from callmark.metrics.counts import Headline as Headline
from callmark.metrics.counts import headline as headline
from callmark.metrics.counts import pool as pool
from callmark.metrics.events import MIN_IOU as MIN_IOU
from callmark.metrics.events import Matching as Matching
from callmark.metrics.events import event_average_precision as event_average_precision
from callmark.metrics.events import event_counts as event_counts
from callmark.metrics.events import event_pr_curve as event_pr_curve
from callmark.metrics.events import match_events as match_events
from callmark.metrics.events import official_counts as official_counts
from callmark.metrics.grid import GRID_STEP as GRID_STEP
from callmark.metrics.grid import grid_counts as grid_counts
from callmark.metrics.intervals import Bootstrap as Bootstrap
from callmark.metrics.intervals import Interval as Interval
from callmark.metrics.leaving_out import mean_ap_gains as mean_ap_gains
from callmark.metrics.paired_tests import FEWEST_CALLS as FEWEST_CALLS
from callmark.metrics.precision import estimate_precision as estimate_precision
from callmark.metrics.precision import stratified_sample as stratified_sample
from callmark.metrics.precision import threshold_for_precision as threshold_for_precision
from callmark.metrics.ranking import PRCurve as PRCurve
from callmark.metrics.ranking import average_precision as average_precision
from callmark.metrics.ranking import lwlrap as lwlrap
from callmark.metrics.ranking import lwlrap_by_species as lwlrap_by_species
from callmark.metrics.ranking import pr_curve as pr_curve
from callmark.metrics.ranking import roc_auc as roc_auc
from callmark.metrics.resampling import RESAMPLES as RESAMPLES
from callmark.metrics.spans import MAX_OVERLAPPING_PAIRS as MAX_OVERLAPPING_PAIRS
from callmark.metrics.spans import cutoff as cutoff
from callmark.metrics.spans import iou as iou
from callmark.metrics.spans import overlapping_pairs as overlapping_pairs
from callmark.metrics.thresholds import ROW_THRESHOLD as ROW_THRESHOLD
from callmark.metrics.thresholds import ThresholdScores as ThresholdScores
from callmark.metrics.thresholds import threshold_curve as threshold_curve
from callmark.metrics.thresholds import threshold_scores as threshold_scores
from callmark.metrics.top import far_behind as far_behind

# The names above, without the submodules that importing them also binds here.
__all__ = [name for name, value in globals().items() if name[0] != "_" and not hasattr(value, "__file__")]

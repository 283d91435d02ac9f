"""The columns of the trial table: its data dictionary."""

from typing import NamedTuple

FORMAT_VERSION = 2
SUBJECT_PREFIX = "id:"


class Column(NamedTuple):
    kind: type
    description: str
    unit: str = ""


COLUMNS = {
    "subject": Column(str, "The observer's id. Always text."),
    "session": Column(str, "The session's id."),
    "protocol": Column(str, "The protocol's name."),
    "corpus": Column(str, "The name of the set of photographs."),
    "simulated": Column(bool, "1 if a simulated observer answered, 0 if a person did."),
    "trial": Column(int, "The trial's place in the session, from 1."),
    "phase": Column(str, "training, test or attention."),
    "model": Column(str, "The model behind the other textures; natural in a catch trial."),
    "patch_size": Column(int, "The side of a patch.", "pixel"),
    "condition": Column(str, "unperturbed, or the manipulations joined by +."),
    "alternatives": Column(int, "How many answers there were to choose from."),
    "natural": Column(
        int,
        "The right answer, from 0; empty if there is none. In a choice it is the natural "
        "texture's place, in reading order or as places_deg lists them. In yes-no, 0 is yes.",
    ),
    "response": Column(int, "The answer given, from 0; empty if there was none."),
    "correct": Column(bool, "1 if response equals natural, 0 if not; empty if either is."),
    "rt_ms": Column(float, "From stimulus onset to the press, by the best clock at hand.", "ms"),
    "host_rt_ms": Column(float, "The same interval by the computer's clock.", "ms"),
    "box_rt_ms": Column(float, "The same by the response box's clock, if it has one.", "ms"),
    "window_ms": Column(float, "When answers began to count, from stimulus onset.", "ms"),
    "onset_s": Column(float, "Stimulus onset, since 1970-01-01 UTC.", "s"),
    "attempts": Column(int, "More than 1 if the trial was cut off and shown again."),
    "interruptions": Column(str, "Why each earlier attempt has no answer, joined by |."),
    "dropped_frames": Column(int, "Frames missed between stimulus onset and offset."),
    "requested_ms": Column(float, "How long the stimulus was to last, if it was timed.", "ms"),
    "measured_ms": Column(float, "How long the stimulus lasted.", "ms"),
    "discarded_bytes": Column(int, "Bytes from the response box that belonged to no packet."),
    "ramp_ms": Column(float, "The ramp.", "ms"),
    "hold_ms": Column(float, "The time at full strength; empty if unlimited.", "ms"),
    "feedback_ms": Column(float, "The framed repeat after an error.", "ms"),
    "pause_ms": Column(float, "The blank before the textures.", "ms"),
    "size_deg": Column(float, "A texture's width as shown.", "deg"),
    "refresh_hz": Column(float, "The screen's refresh rate.", "Hz"),
    "vsync": Column(bool, "1 if flips waited for the vertical blank."),
    "encoding": Column(str, "How luminance was sent to the screen."),
    "calibration": Column(str, "The id of the calibration in use; empty if there was none."),
    "seed": Column(int, "The stimulus's seed; empty for a script's own textures."),
    "set_seed": Column(int, "Names the set of 64 natural patches."),
    "natural_log_density": Column(float, "The natural set's log density in the model.", "nat"),
    "model_log_density": Column(float, "The same for the model's set; the mean if several.", "nat"),
    "textures": Column(str, "Each texture's SHA-256 digest, in order of place, joined by |."),
    "model_digest": Column(str, "Identifies the model's fit."),
    "corpus_digest": Column(str, "Identifies the photographs."),
    "session_trials": Column(int, "The session's length."),
    "set_aside": Column(str, "Why the session is to be left out of analyses; empty if it is not."),
    "subject_key": Column(
        str, f"The subject behind {SUBJECT_PREFIX!r}, where a spreadsheet cannot turn 007 into 7."
    ),
    "format_version": Column(int, "The version of this table's format."),
    "factors": Column(
        str, "The columns that the experiment varied, joined by |. Durations are as shown."
    ),
    "design_digest": Column(str, "Equal only where every setting but the factors was the same."),
    "apparatus_digest": Column(str, "Equal only where the screen and its calibration were."),
    "outcome": Column(str, "answered, unanswered (the deadline passed) or broken fixation."),
    "confidence": Column(int, "The rating, from 1 for the least sure."),
    "confidence_rt_ms": Column(float, "From the onset of the rating's question.", "ms"),
    "later_responses": Column(str, "Answers to further questions, each STEP=OPTION, joined by |."),
    "early_presses": Column(int, "Presses before answers counted."),
    "track": Column(int, "The adaptive track that chose the level, from 1; empty if none did."),
    "tracked": Column(str, "The factor whose level the track chose."),
    "track_method": Column(str, "quest+ or staircase."),
    "sources": Column(str, "Where each texture came from, in the order of textures, joined by |."),
    "step_onsets_ms": Column(str, "Each step as NAME=ONSET, from stimulus onset, joined by |."),
    "marker_code": Column(int, "The marker code of the stimulus, which stands for the factors."),
    "markers": Column(str, "Each marker sent, as CODE=TIME in seconds since 1970, joined by |."),
    "task": Column(str, "choice, intervals, oddity, abx, yes-no, or a lab's own."),
    "judgement": Column(str, "What was judged: natural, odd, match or yes-no."),
    "feedback": Column(str, "When it was given: always, training or never."),
    "confidence_steps": Column(int, "The steps of the rating scale; 0 for no rating."),
    "reference": Column(str, "What the model was tested against: natural, or another model."),
    "morph": Column(float, "The share of a model texture's tiles that were the model's."),
    "contrast": Column(float, "The factor by which each texture was scaled about its mean."),
    "held_out": Column(bool, "1 if the natural patches were not those fitted to."),
    "binary_white": Column(float, "The luminance of white in binary textures."),
    "viewing": Column(str, "timed, or unlimited: until the answer."),
    "gap_ms": Column(float, "The blank between intervals.", "ms"),
    "mask_ms": Column(float, "The mask after each stimulus.", "ms"),
    "jitter_ms": Column(float, "The most that was added to the pause.", "ms"),
    "deadline_ms": Column(float, "How long answers counted; empty if there was no limit.", "ms"),
    "asked_size_deg": Column(float, "The protocol's size_deg, if it gave one.", "deg"),
    "size_deg_per_patch_pixel": Column(float, "The same per pixel of a patch's side.", "deg"),
    "gap_deg": Column(float, "The space between textures centred as a group.", "deg"),
    "eccentricity_deg": Column(float, "From the screen's centre to each texture's.", "deg"),
    "places_deg": Column(str, "Each texture's centre as [right, up], if they were listed.", "deg"),
    "background": Column(float, "Linear luminance, from 0 to 1."),
    "fixation_deg": Column(float, "The width of the fixation mark.", "deg"),
    "scaling": Column(str, "blocks of whole screen pixels, or smooth."),
    "window_deg": Column(float, "The radius that the gaze had to stay in, if any.", "deg"),
    "settle_ms": Column(float, "How long the gaze had to rest there first.", "ms"),
    "blink_ms": Column(float, "The longest blink that did not break the trial.", "ms"),
    "wording": Column(str, "Identifies the words on the screen."),
    "gamma": Column(float, "The gamma that was assumed, if there was no calibration."),
    "width_cm": Column(float, "The screen's width.", "cm"),
    "distance_cm": Column(float, "The viewing distance.", "cm"),
    "resolution": Column(str, "The screen's pixels across and down."),
    "dither": Column(bool, "1 if luminance was dithered."),
    "tones": Column(bool, "1 if feedback was a tone, 0 if it was a word."),
    "response_device": Column(str, "What the observer answered with."),
    "flip_method": Column(str, "How the time of each frame was taken."),
    "gaze_source": Column(str, "What gave the gaze. mouse marks a pilot with no eye tracker."),
    "log_likelihood": Column(float, "The fit's mean log density of held-out patches.", "nat"),
    "bits_over_gaussian": Column(float, "The same as a gain per component.", "bit"),
    "reference_digest": Column(str, "Identifies the reference's fit, if it is a model."),
    "model_corpus_digest": Column(str, "Identifies the photographs that the model was fitted to."),
    "null_level": Column(
        float, "The share correct against a perfect model, where that is above chance."
    ),
    "session_finished": Column(bool, "1 if the session has no trial left."),
    "study": Column(str, "The study that the session belongs to, if any."),
    "enrolment": Column(int, "The participant's number in the study, from 1."),
    "study_place": Column(int, "Which of the participant's sessions this is, from 1."),
    "study_sessions": Column(int, "How many sessions the study gives each participant."),
    "study_order": Column(str, "How the study orders them: latin-square, fixed or random."),
    "exclusion_rules": Column(str, "The study's exclude table, as JSON."),
    "participant_fields": Column(str, "The columns that describe the participant, joined by |."),
}
"""After these comes a column for each other factor, and for each field of the participants."""

EVENT_COLUMNS = {
    "onset": Column(float, "Stimulus onset, from that of the first trial.", "s"),
    "duration": Column(float, "How long the stimulus lasted.", "s"),
    "trial_type": Column(str, "The phase and the value of each factor, joined by /."),
    "response_time": Column(float, "From stimulus onset to the press.", "s"),
}
"""What a BIDS events file has before them."""

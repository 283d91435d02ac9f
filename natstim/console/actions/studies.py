"""Who has done what in a study, and enrolling."""

from natstim.console.experiments import Experiments
from natstim.console.views import View, session_view
from natstim.control import studies
from natstim.control.confirmations import Confirmations
from natstim.control.preparation import subject_id
from natstim.control.rig import Rig


class Studies:
    def __init__(self, rig: Rig, experiments: Experiments) -> None:
        self._rig, self._experiments = rig, experiments

    def participants(self, study: str) -> View:
        loaded = self._experiments.study(study)
        return {
            "study": study,
            "description": loaded.description,
            "fields": loaded.participant,
            "people": [_person(each) for each in studies.participants(self._rig.logger, loaded)],
        }

    def enrol(
        self,
        study: str,
        subject: str,
        fields: dict[str, str],
        new_subject: bool = False,
        changed_study: bool = False,
        replace_fields: bool = False,
    ) -> None:
        logger, simulated = self._rig.logger, self._rig.display.status().simulated
        confirmations = Confirmations(
            interactive=True,
            new_subject=new_subject,
            changed_study=changed_study,
            replace_fields=replace_fields,
        )
        loaded = self._experiments.study(study)
        logger.enrol(
            studies.plan_enrolment(
                logger, loaded, subject_id(subject), simulated, fields, confirmations
            )
        )


def _person(participant: studies.Participant) -> View:
    following = participant.next_place
    return {
        "subject": participant.subject,
        "number": participant.number,
        "simulated": participant.simulated,
        "fields": participant.fields,
        "next": following.number if following else None,
        "places": [
            {"protocol": each.protocol_name, "session": each.session and session_view(each.session)}
            for each in participant.places
        ],
    }

"""Notices as mail, chat and pages, through Apprise."""

import logging

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from twin.errors import InputError
from twin.outputs.notice import Notice
from twin.outputs.sink import DeliveryError


class Messenger:
    def __init__(self, url: str) -> None:
        logging.getLogger("apprise").disabled = True  # Its messages quote URLs, which hold the credentials.
        self._apprise = Apprise(asset=AppriseAsset(app_id="twin", app_desc="twin", async_mode=False))
        if not self._apprise.add(url):
            raise InputError("the URL is not http(s)://, mqtt(s):// or one that Apprise knows")

    def send(self, body: bytes) -> None:
        notice = Notice.from_json(body)
        open_type = NotifyType.FAILURE if notice.alarm.severity == "critical" else NotifyType.WARNING
        if not self._apprise.notify(
            title=notice.title,
            body=notice.text,
            notify_type={"resolved": NotifyType.SUCCESS, "test": NotifyType.INFO}.get(
                notice.state, open_type
            ),
            body_format=NotifyFormat.TEXT,
        ):
            raise DeliveryError("Apprise could not deliver it")

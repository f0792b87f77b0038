"""The record of one comment, review or dismissal, by which a repeat of it is known."""

from datetime import datetime
from uuid import UUID, uuid5

from reviews.models.forges import ForgeThread, RemarkReceipt


def lock_receipt(company_id: UUID, scope: ForgeThread | UUID, remark_id: str, seen_at: datetime) -> RemarkReceipt:
    """`scope` is a source's id only where there is no thread, since several hooks may deliver one remark."""
    names = [scope.key, *scope.former_keys] if isinstance(scope, ForgeThread) else [scope]
    id, *former_ids = (uuid5(company_id, f"{name} {remark_id}") for name in names)
    receipts = RemarkReceipt.objects.select_for_update()
    before_rename = receipts.filter(id__in=former_ids).order_by("-decided", "-stored").first()
    return before_rename or receipts.get_or_create(id=id, defaults={"first_seen_at": seen_at})[0]

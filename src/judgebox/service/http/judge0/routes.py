"""Judge0's submissions."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import RootModel

from judgebox.languages.submission import MAX_SIZE
from judgebox.service.http.gate import is_secret
from judgebox.service.http.judge0.forms import Form, Invalid, order_of
from judgebox.service.http.judge0.views import FIELDS, OF_THE_ORDER, USUAL, view
from judgebox.service.http.wire import Refusal, body_of, desk_of, hang_up, reply, taking
from judgebox.service.order import Json, Order
from judgebox.service.store import Record
from judgebox.units import format_size

MAX_PAGE = 100

router = APIRouter(tags=["Judge0"])

_REPLY_TO_BODY = 4
_NOT_TEXT = "some fields of this submission are not UTF-8; ask with base64_encoded=true"


_Object = RootModel[dict[str, Any]]


class _Wish:
    """What a request's query asks for."""

    def __init__(self, request: Request) -> None:
        self.desk, query = desk_of(request), request.query_params
        self.is_base64 = query.get("base64_encoded", "").lower() == "true"
        self.waits = query.get("wait", "").lower() == "true"
        named = _listed(query.get("fields", ""))
        if unknown := [name for name in named if name not in (*FIELDS, "*")]:
            raise Refusal(400, f"invalid fields: [{', '.join(unknown)[:200]}]")
        self._fields = FIELDS if "*" in named else named or USUAL

    async def find(self, tokens: Sequence[str]) -> list[Record | None]:
        most = _REPLY_TO_BODY * self.desk.settings.max_body
        if len(tokens) > 1 and await asyncio.to_thread(self.desk.store.size, tokens) > most:
            raise Refusal(413, f"these come to over {format_size(most)}; ask for fewer at a time")
        orders = not set(self._fields).isdisjoint(OF_THE_ORDER)
        found = await asyncio.to_thread(self.desk.store.get, tokens, orders=orders)
        ours = {token: record for token, record in found.items() if record.dialect == "judge0"}
        return list(map(ours.get, tokens))

    async def find_one(self, token: str) -> Record:
        if record := (await self.find([token]))[0]:
            return record
        raise Refusal(404, "there is no such submission; its result may have expired")

    def view(self, record: Record | None) -> Json | None:
        versions = self.desk.queue.languages
        try:
            return (
                view(record, self._fields, versions, is_base64=self.is_base64) if record else None
            )
        except UnicodeDecodeError:
            raise Refusal(400, _NOT_TEXT) from None

    def require_batch(self, count: int) -> None:
        most = self.desk.settings.max_batch
        if not 0 < count <= most:
            raise Refusal(
                400, f"a batch has from 1 to {most} submissions, not {count}; see --max-batch"
            )


@router.post("/submissions", status_code=201, openapi_extra=taking(Form))
async def create(request: Request) -> Response:
    """Hand in a submission. The query takes `wait`, `base64_encoded` and `fields`."""
    wish, body = _Wish(request), (await body_of(request, _Object)).root
    try:
        record = Record.of(await _order(request, wish, body))
    except Invalid as error:
        return reply(error.faults, 422)
    if not wish.waits:
        await wish.desk.submit([record])
        return reply({"token": record.token}, 201)
    record = await wish.desk.decide(record, hang_up(request), keep=True)
    try:
        return reply(wish.view(record), 201)
    except Refusal as refusal:
        return reply({"token": record.token, "error": str(refusal)}, 201)


async def _order(request: Request, wish: _Wish, given: object) -> Order:
    make = partial(order_of, wish.desk, given, is_base64=wish.is_base64)
    if not (isinstance(given, dict) and given.get("additional_files")):
        return make()
    order = await asyncio.to_thread(make)
    request.scope["hold"](sum(map(len, (order.data | order.include).values())), MAX_SIZE)
    return order


@router.post("/submissions/batch", status_code=201, openapi_extra=taking(_Object))
async def create_many(request: Request) -> Response:
    """Hand in `{"submissions": [...]}`. Each gets a token, or its errors."""
    wish, given = _Wish(request), (await body_of(request, _Object)).root.get("submissions")
    wish.require_batch(len(items := given if isinstance(given, list) else []))
    records, answers, unpacked = list[Record](), list[object](), 0
    for item in items:
        try:
            records.append(Record.of(order := await _order(request, wish, item)))
            answers.append({"token": records[-1].token})
            unpacked += sum(map(len, (order.data | order.include).values()))
        except Invalid as error:
            answers.append(error.faults)
        if unpacked > MAX_SIZE:
            raise Refusal(413, f"the batch's zips hold over {format_size(MAX_SIZE)}; split it")
    if records:
        await wish.desk.submit(records)
    return reply(answers, 201 if records else 422)


@router.get("/submissions/batch")
async def show_many(request: Request, tokens: str = "") -> Response:
    """The submissions with these tokens, in order, and null for one that is not known."""
    wish = _Wish(request)
    wish.require_batch(len(listed := _listed(tokens)))
    return reply({"submissions": list(map(wish.view, await wish.find(listed)))})


@router.get("/submissions/{token}")
async def show(request: Request, token: str) -> Response:
    """One submission."""
    wish = _Wish(request)
    return reply(wish.view(await wish.find_one(token)))


@router.get("/submissions")
async def show_all(request: Request, page: int = 1, per_page: int = 20) -> Response:
    """All submissions, the newest first. It needs `X-Auth-User`."""
    await authorize(request)
    if not (0 < page < 2**31 and 0 < per_page <= MAX_PAGE):
        raise Refusal(400, f"page starts at 1, and per_page is from 1 to {MAX_PAGE}")
    wish, start = _Wish(request), (page - 1) * per_page
    tokens, count = await asyncio.to_thread(wish.desk.store.page, "judge0", start, per_page)
    pages = -(-count // per_page)
    meta = {
        "current_page": page,
        "next_page": page + 1 if page < pages else None,
        "prev_page": page - 1 or None,
        "total_pages": pages,
        "total_count": count,
    }
    return reply(
        {"submissions": [wish.view(x) for x in await wish.find(tokens) if x], "meta": meta}
    )


@router.delete("/submissions/{token}")
async def delete(request: Request, token: str) -> Response:
    """Forget a submission that has its result. It needs `X-Auth-User`."""
    await authorize(request)
    wish = _Wish(request)
    if not (record := await wish.find_one(token)).is_final:
        raise Refusal(400, "the submission cannot be deleted before it has its result")
    wish.is_base64 = True
    await asyncio.to_thread(wish.desk.store.delete, token)
    return reply(wish.view(record))


@router.post("/authenticate")
async def authenticate() -> Response:
    """200 if `X-Auth-Token` is right."""
    return Response()


@router.post("/authorize")
async def authorize(request: Request) -> Response:
    """200 if `X-Auth-User` is right."""
    settings = desk_of(request).settings
    given = request.headers.get("x-auth-user") or request.query_params.get("X-Auth-User", "")
    if not ((secret := settings.admin_token or settings.token) and is_secret(given, secret)):
        raise Refusal(403, "send the server's --admin-token, or else its --token, as X-Auth-User")
    return Response()


def _listed(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]

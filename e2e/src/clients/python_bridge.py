"""Lets python.js drive the official Python client.

Each input line is `[method, ...arguments]`, and each output line is `[kind, value]`. Any error ends the process.
"""

import asyncio
import base64
import json
import os
import sys
from contextlib import AsyncExitStack

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth, OAuthError
from mcp.client.streamable_http import streamable_http_client
from mcp.extensions.skills.client import SkillsClientExtension
from mcp.extensions.skills.types import Skill


def emit(kind, value):
    line = json.dumps([kind, value], default=lambda model: model.model_dump(by_alias=True, exclude_unset=True))
    print(line, flush=True)


async def on_response(response):
    request = response.request
    exchange = {
        "method": request.method,
        "body": request.content.decode(),
        "status": response.status_code,
        "cacheStatus": response.headers.get("cache-status"),
        "authorization": request.headers.get("authorization"),
    }
    emit("answered", exchange)


async def on_message(message):
    if isinstance(message, Exception):
        raise message
    emit("notified", message.method)


async def open_url(url):
    emit("open", url)


def credentials():
    if token := os.environ.get("SKILLYARD_TOKEN"):
        return {"headers": {"authorization": f"Bearer {token}"}}
    return {"auth": BrowserAuth(os.environ["OAUTH_CLIENT_NAME"], open_url=open_url)}


async def ignore_progress(*_):
    pass


class Driver:
    def __init__(self, client, stack):
        self.client = client
        self.skills = client.extension(SkillsClientExtension)
        self.stack = stack

    async def list_skills(self):
        return (await self.skills.list_skills()).skills

    async def get_skill(self, uri):
        return (await self.skills.get_skill(uri)).skill

    async def read_file(self, skill, uri):
        file = await self.skills.read_file(Skill.model_validate(skill), uri)
        return base64.b64encode(file.content).decode()

    async def list_tools(self):
        return (await self.client.list_tools()).tools

    async def call_tool(self, name, arguments, with_progress):
        progress_callback = ignore_progress if with_progress else None
        return await self.client.call_tool(name, arguments, progress_callback=progress_callback)

    async def list_prompts(self):
        return (await self.client.list_prompts()).prompts

    async def get_prompt(self, name):
        return await self.client.get_prompt(name)

    async def subscribe(self):
        # The subscription's events also reach on_message, which is where the older protocol's arrive.
        await self.stack.enter_async_context(
            self.client.listen(tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True)
        )


async def main(url, mode):
    http = httpx2.AsyncClient(
        **credentials(),
        event_hooks={"response": [on_response]},
        # An event stream may be silent for longer than the default allows.
        timeout=None,
    )
    client = Client(
        streamable_http_client(url, http_client=http),
        mode=mode,
        extensions=[SkillsClientExtension()],
        message_handler=on_message,
        cache=None,
    )
    async with http, client, AsyncExitStack() as stack:
        driver = Driver(client, stack)
        emit("result", client.protocol_version)
        while line := await asyncio.to_thread(sys.stdin.readline):
            method, *arguments = json.loads(line)
            emit("result", await getattr(driver, method)(*arguments))


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:]))
    except* OAuthError as errors:
        emit("unauthorized", repr(errors))

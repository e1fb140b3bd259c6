// What a Node program sees through the official client. It prints one JSON object.

import OpenAI from "openai";

const client = new OpenAI();
const [{ id: model }] = (await client.models.list()).data;
const hello = { model, messages: [{ role: "user", content: "Hello" }] };
const failure = (request) => request.then(() => null, (e) => [e.constructor.name, e.param, e.code]);
const seen = { model, doubled: [] };

seen.plain = (await client.chat.completions.create(hello)).choices[0].message.content;

const options = { stream_options: { include_usage: true } };
const streamed = await client.chat.completions.stream({ ...hello, ...options }).finalChatCompletion();
seen.streamed = [streamed.choices[0].message.content, streamed.usage.total_tokens];

const double = {
  name: "double",
  parameters: { type: "object", properties: { n: { type: "integer" } } },
  parse: JSON.parse,
  function: ({ n }) => seen.doubled.push(n) && n * 2,
};
seen.withTools = [];
for (const stream of [false, true]) {
  const tools = [{ type: "function", function: double }];
  seen.withTools.push(await client.chat.completions.runTools({ ...hello, stream, tools }).finalContent());
}

seen.errors = [
  await failure(client.chat.completions.create({ ...hello, n: 2 })),
  await failure(client.chat.completions.create({ ...hello, model: "nothing", stream: true })),
  await failure(new OpenAI({ apiKey: "wrong" }).models.list()),
];
console.log(JSON.stringify(seen));

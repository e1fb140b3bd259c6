from conversations.admin import api_keys, chat_models, chats, eval_cases, model_servers  # noqa: F401

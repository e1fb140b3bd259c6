from conversations.admin import api_keys, chat_models, chats, eval_cases  # noqa: F401

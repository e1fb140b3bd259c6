from django.apps import AppConfig
from django.db.models.signals import pre_delete


class ConversationsConfig(AppConfig):
    name = "conversations"
    verbose_name = "Chat"

    def ready(self) -> None:
        from conversations.chats import let_calls_expire
        from tools import registry

        registry.helper_modules.append("conversations.turn.helpers")
        registry.helper_modules.append("conversations.attachments.helper")
        pre_delete.connect(let_calls_expire, sender=self.get_model("Conversation"))

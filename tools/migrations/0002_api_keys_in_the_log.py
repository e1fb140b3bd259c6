from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tools", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="toolcall",
            name="api_key",
            field=models.CharField(
                blank=True, db_default="", default="", max_length=120, verbose_name="API key"
            ),
        ),
        migrations.AlterField(
            model_name="toolcall",
            name="approval",
            field=models.CharField(
                choices=[
                    ("not_needed", "Not needed"),
                    ("asked", "Asked, not answered"),
                    ("approved", "Approved by the user"),
                    ("standing", "Covered by “always in this chat”"),
                    ("key", "Covered by the API key’s standing permission"),
                    ("declined", "Declined by the user"),
                    ("nobody", "Nobody could be asked"),
                ],
                default="not_needed",
                max_length=16,
            ),
        ),
    ]

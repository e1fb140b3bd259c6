def test_the_index_starts_with_tools_and_leads_back_to_the_chat(admin_client):
    response = admin_client.get("/admin/")
    names = [model["name"] for app in response.context["app_list"] for model in app["models"]]
    assert (names[:2], names[-4:-2]) == (["Tools", "Calls"], ["Users", "Groups"])
    assert '<a href="/">Back to the chat</a>' in response.text

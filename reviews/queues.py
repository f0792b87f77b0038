"""Where a background job waits, and how far back."""

# The first three wait on the network: for forges, subscribers and the mail server.
DELIVERIES, SUBSCRIPTIONS, MAIL, INCOMING = "deliveries", "subscriptions", "mail", "incoming"
# The priority of a job that was retried or left for later, so that a backlog of those delays nothing new.
PUT_OFF = -1

"""The pages that need no login: invitations, password resets and single sign-on."""

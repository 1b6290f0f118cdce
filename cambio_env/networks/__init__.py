"""All that needs torch and is not training: networks, the policy that plays one, and its export."""

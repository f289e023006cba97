"""Why a request read less than it could have, and what to change."""

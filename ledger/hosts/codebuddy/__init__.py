"""`--codebuddy`: conversations of CodeBuddy or WorkBuddy, through their local gateway."""

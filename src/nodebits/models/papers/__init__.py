"""The methods of "Discrete embedding for attributed graphs", as published."""
